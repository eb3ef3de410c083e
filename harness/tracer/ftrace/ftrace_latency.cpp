// The tracers of ftrace that look for the worst latency.

#include <fmt/format.h>

#include <array>
#include <functional>
#include <utility>

#include "base/error.h"
#include "sys/machine.h"
#include "tracer/ftrace/ftrace.h"

namespace tracegate {
namespace {

// One worst case, or a round's samples, needs little room.
constexpr std::int64_t usual_latency_buffer_kb = 1024;

Tracefs own_buffer(const Attachment& attachment, Undo& undo) {
  return buffer_for_tracer(Tracefs::open(), attachment.settings.text("tracer"), undo);
}

// The kernel runs one of each family at a time, across all instances.
void choose_tracer(const Tracefs& buffer, const std::string& tracer, Undo& undo) {
  try {
    buffer.set("current_tracer", tracer, undo);
  } catch (const SystemError& error) {
    if (error.code() != EBUSY) throw;
    require_not_running(tracer.starts_with("wakeup") ? Strings{"wakeup", "wakeup_rt", "wakeup_dl"}
                                                     : Strings{"irqsoff", "preemptoff", "preemptirqsoff"});
    throw Error(fmt::format("{}, or a tracer of its family, is already running on this kernel", tracer));
  }
}

class LatencyTracer : public Tracer {
 public:
  explicit LatencyTracer(const Attachment& attachment)
      : buffer_(own_buffer(attachment, undo_), attachment, undo_, usual_latency_buffer_kb) {
    // With a threshold the kernel keeps the latest case above it, and not the worst.
    require_unused(Tracefs::open(), "tracing_thresh");
    filter_functions(buffer_.files(), attachment, undo_);
    choose_tracer(buffer_.files(), attachment.settings.text("tracer"), undo_);
  }

  void start() override {
    buffer_.clear();
    buffer_.files().write("tracing_max_latency", "0");
    buffer_.start();
  }

  Observation stop() override {
    buffer_.stop();
    const std::string trace = buffer_.files().read("trace");
    const TraceLength length = length_of_latency_trace(trace);
    if (length.written == 0) return {.follows_time = true};
    Observation observation{
        .seen = length.kept, .lost = length.written - length.kept, .trace = shortened_trace(trace)};
    const auto microseconds = parse_unsigned(trim(buffer_.files().read("tracing_max_latency")));
    observation.peak = static_cast<double>(microseconds.value()) * 1000;
    observation.gauges[peak::latency] = {Gauge::Kind::maximum, "ns", {*observation.peak}};
    return observation;
  }

 private:
  Undo undo_;
  TraceBuffer buffer_;
};

// The kernel refuses a runtime that is longer than the period, even for a moment.
void set_times(const Tracefs& top, const char* period_file, const char* runtime_file,
               const SamplingTimes& times, Undo& undo) {
  std::array writes{std::pair{period_file, times.period_us}, std::pair{runtime_file, times.runtime_us}};
  if (std::cmp_less_equal(times.period_us, parse_unsigned(trim(top.read(runtime_file))).value_or(0))) {
    std::swap(writes[0], writes[1]);
  }
  for (const auto& [file, microseconds] : writes) top.set(file, std::to_string(microseconds), undo);
}

std::vector<fs::path> hwlat_threads() {
  std::vector<fs::path> threads;
  for (const fs::path& task : list_folder("/proc")) {
    if (try_read_file(task / "comm").value_or("").starts_with("hwlatd")) threads.push_back(task);
  }
  if (threads.empty()) throw Unsupported("hwlat's thread is not to be seen; share the host's pid namespace");
  return threads;
}

// hwlat, osnoise and timerlat. Switching the buffer off would end their threads, so it stays on.
class NoiseTracer : public Tracer {
 public:
  explicit NoiseTracer(const Attachment& attachment)
      : tracer_(attachment.settings.text("tracer")),
        buffer_(own_buffer(attachment, undo_), attachment, undo_, usual_latency_buffer_kb),
        sample_(buffer_.files(), "ftrace/" + tracer_) {
    const Tracefs top = Tracefs::open();
    const SamplingTimes times = sampling_times(attachment.settings);
    // The settings of these tracers are shared by all instances.
    require_not_running(tracer_ == "hwlat" ? Strings{"hwlat"} : Strings{"osnoise", "timerlat"});
    if (tracer_ == "hwlat") set_times(top, "hwlat_detector/window", "hwlat_detector/width", times, undo_);
    if (tracer_ == "osnoise") set_times(top, "osnoise/period_us", "osnoise/runtime_us", times, undo_);
    if (tracer_ == "timerlat") top.set("osnoise/timerlat_period_us", std::to_string(times.period_us), undo_);
    buffer_.start();
    choose_tracer(buffer_.files(), tracer_, undo_);
    // Only now, since hwlat remembers the threshold with which it ends.
    if (const auto threshold = attachment.settings.count("threshold_us")) {
      require_not_running(split("function_graph wakeup wakeup_rt wakeup_dl irqsoff preemptoff preemptirqsoff "
                                "hwlat osnoise timerlat"),
                          "tracing_thresh");
      top.set("tracing_thresh", std::to_string(*threshold), undo_);
    }
    if (tracer_ == "hwlat") hwlat_threads_ = hwlat_threads();
    if (cpu_info("model name").starts_with("QEMU")) {
      metric_ = peak::emulated_latency;
      attachment.warnings.push_back(fmt::format(
          "on an emulated CPU {} tells nothing of hardware, so its maximum is {}, which cannot be gated",
          tracer_, metric_));
    }
  }

  void start() override {
    buffer_.drain([](TraceRecord) {});
    windows_at_start_ = hwlat_windows();
  }

  Observation stop() override {
    constexpr std::size_t samples_kept = 10;
    Observation observation{.follows_time = true};
    std::multimap<std::uint64_t, std::string, std::greater<>> worst;
    observation.lost = buffer_.drain([&](TraceRecord record) {
      if (!sample_.matches(record)) return;
      ++observation.seen;
      const std::uint64_t latency = latency_ns(record);
      if (worst.size() == samples_kept && latency <= worst.rbegin()->first) return;
      worst.emplace(latency, describe(record));
      if (worst.size() > samples_kept) worst.erase(std::prev(worst.end()));
    });
    // It records only the windows in which it found a gap, and a sound machine has none.
    if (tracer_ == "hwlat")
      observation.seen = std::max(observation.seen, hwlat_windows() - windows_at_start_);
    if (observation.seen == 0) return observation;
    observation.peak = worst.empty() ? 0 : static_cast<double>(worst.begin()->first);
    observation.gauges[metric_] = {Gauge::Kind::maximum, "ns", {*observation.peak}};
    for (const auto& [latency, line] : worst) observation.trace += line + "\n";
    return observation;
  }

 private:
  std::uint64_t latency_ns(TraceRecord record) const {
    const auto value = [&](const char* field) { return sample_.field(field).read(record); };
    if (tracer_ == "hwlat") return std::max(value("duration"), value("outer_duration")) * 1000;
    return tracer_ == "osnoise" ? value("max_sample") * 1000 : value("timer_latency");
  }

  std::string describe(TraceRecord record) const {
    std::string line = tracer_ + ":";
    for (const RecordField& field : sample_.fields()) {
      line += fmt::format(" {}={}", field.name, field.read_text(record).value_or(""));
    }
    return line;
  }

  // Its thread sleeps once after each window.
  std::uint64_t hwlat_windows() const {
    std::uint64_t sleeps = 0;
    for (const fs::path& thread : hwlat_threads_) {
      for (const std::string& line : split(try_read_file(thread / "status").value_or(""), "\n")) {
        if (line.starts_with("voluntary_ctxt_switches:"))
          sleeps += parse_unsigned(split(line).back()).value_or(0);
      }
    }
    return sleeps;
  }

  Undo undo_;
  std::string tracer_;
  TraceBuffer buffer_;
  EventFormat sample_;
  const char* metric_ = peak::latency;
  std::vector<fs::path> hwlat_threads_;
  std::uint64_t windows_at_start_ = 0;
};

}  // namespace

// The kernel's own periods are a second long, and no round would see one end.
SamplingTimes sampling_times(const Settings& settings) {
  const std::int64_t period =
      settings.count("period_us").value_or(settings.text("tracer") == "timerlat" ? 1000 : 10'000);
  return {period, settings.count("runtime_us").value_or(period / 10)};
}

TraceLength length_of_latency_trace(std::string_view trace) {
  const std::size_t start = trace.find("# latency: ");
  if (start == std::string_view::npos) return {};
  const std::string_view line = trace.substr(start, trace.find('\n', start) - start);
  const Strings words = split(line, " #/,");
  const auto kept = words.size() > 4 ? parse_unsigned(words[3]) : std::nullopt;
  const auto written = words.size() > 4 ? parse_unsigned(words[4]) : std::nullopt;
  if (!kept || !written || *kept > *written)
    throw Error(fmt::format("cannot read this line of a latency trace: {}", line));
  return {*kept, *written};
}

std::unique_ptr<Tracer> attach_latency_tracer(const Attachment& attachment) {
  return attach_as<LatencyTracer>(attachment);
}

std::unique_ptr<Tracer> attach_noise_tracer(const Attachment& attachment) {
  return attach_as<NoiseTracer>(attachment);
}

}  // namespace tracegate
