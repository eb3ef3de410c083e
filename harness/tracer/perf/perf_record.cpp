#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "tracer/perf/stack_sampler.h"
#include "tracer/tracer.h"

namespace tracegate {
namespace {

constexpr const char* default_event = "cpu-clock";
// perf's own.
constexpr std::int64_t default_frequency = 4000;

std::string event_name(const Settings& settings) {
  return settings.has("event") ? settings.text("event") : default_event;
}

// Nothing unless it is a counter's name, with any of perf's modifiers u, k and p: "cycles:upp".
std::optional<Sampling> parse_counter(const std::string& name) {
  const std::size_t colon = std::min(name.find(':'), name.size());
  const std::string modifiers = name.substr(std::min(colon + 1, name.size()));
  const auto event = parse_perf_event(name.substr(0, colon));
  const auto precision = static_cast<unsigned>(std::count(modifiers.begin(), modifiers.end(), 'p'));
  if (!event || precision > 3 || modifiers.find_first_not_of("ukp") != std::string::npos) return std::nullopt;
  const bool user = contains(modifiers, "u");
  const bool kernel = contains(modifiers, "k");
  return Sampling{.event = {event->type, event->config, user || !kernel, kernel || !user},
                  .precision = precision};
}

PerfEvent find_tracepoint(const std::string& name) {
  const Tracefs tracefs = Tracefs::open();
  const auto found = find_tracepoints(tracefs, name);
  if (found.empty())
    throw KernelLacks(describe_missing_tracepoint(name, split(tracefs.read("available_events"))));
  return found[0].second;
}

Sampling sampling_of(const Settings& settings) {
  const std::optional<Sampling> counter = parse_counter(event_name(settings));
  Sampling sampling = counter ? *counter : Sampling{find_tracepoint(event_name(settings))};
  // As in perf, every hit of a tracepoint is recorded unless the scenario says otherwise.
  sampling.period = settings.count("period").value_or(1);
  if (!settings.has("period"))
    sampling.frequency = settings.count("frequency").value_or(counter ? default_frequency : 0);
  sampling.call_graph = settings.flag("call_graph");
  sampling.buffer_kb = settings.count("buffer_kb").value_or(0);
  return sampling;
}

class PerfRecord : public Tracer {
 public:
  explicit PerfRecord(const Attachment& attachment)
      : symbols_(attachment.symbols),
        warnings_(attachment.warnings),
        sampling_(sampling_of(attachment.settings)),
        sampler_(sampling_, {attachment.pid.value_or(StackSampler::all_threads)}) {}

  void start() override {
    sampler_.drain();
    sampler_.discard_stacks();
    at_start_ = {.seen = sampler_.samples(), .lost = sampler_.lost().value_or(0)};
  }

  Observation stop() override {
    const std::optional<std::uint64_t> counted = sampler_.lost();
    const bool was_full = sampler_.drain();
    // Where the kernel gives no count, a full buffer shows that at least one sample was lost.
    const std::uint64_t lost = counted ? *counted - at_start_.lost : std::uint64_t{was_full};
    constexpr const char* throttled =
        "the kernel throttled the sampling, which makes it look cheap; sample less often";
    if (sampler_.was_throttled() && !is_one_of(throttled, warnings_)) warnings_.emplace_back(throttled);
    return {.seen = sampler_.samples() - at_start_.seen,
            .lost = lost,
            .samples = sampler_.take_stacks(symbols_),
            .follows_time = sampling_.frequency > 0 || !sampling_.event.is_tracepoint()};
  }

 private:
  KernelSymbols& symbols_;
  Strings& warnings_;
  Sampling sampling_;
  StackSampler sampler_;
  Observation at_start_;
};

std::optional<SettingProblem> check_perf_record(const Settings& settings) {
  if (settings.has("period") && settings.has("frequency")) {
    return SettingProblem{"period", "", "'period' and 'frequency' exclude each other"};
  }
  const std::string name = event_name(settings);
  const Strings parts = split(name, ":");
  const bool is_tracepoint = parts.size() == 2 && !parse_perf_event(parts[0]) &&
                             parts[1].find_first_not_of("ukp") != std::string::npos &&
                             name.find_first_of("*?[/ ,") == std::string::npos;
  if (is_tracepoint || parse_counter(name)) return std::nullopt;
  const auto near =
      parts.empty() || parse_perf_event(parts[0]) ? std::nullopt : nearest(parts[0], perf_event_names());
  return SettingProblem{
      "event", "", fmt::format("unknown event '{}'", name),
      near ? fmt::format("did you mean '{}'?", *near)
           : "name one counter, with any of the modifiers u, k, p, pp and ppp (cycles:upp), or one "
             "tracepoint (sched:sched_switch)"};
}

std::string examine_perf_record() {
  const auto open = [](const char* name) {
    StackSampler(sampling_of({{{"event", std::string(name)}}}), {getpid()});
  };
  open(default_event);
  for (const char* name : {"cycles:pp", "cycles"}) {
    try {
      open(name);
      return fmt::format("timers, tracepoints and hardware counters ({})", name);
    } catch (const Unsupported&) {
      continue;
    }
  }
  return "timers and tracepoints; no hardware counters, as there is no PMU";
}

}  // namespace

TracerType perf_record_type() {
  const std::vector<Key> keys{{"event", KeyType::text},
                              {"frequency", KeyType::count},
                              {"period", KeyType::count},
                              {"call_graph", KeyType::flag},
                              {"buffer_kb", KeyType::count}};
  return {{"perf-record", keys, check_perf_record}, attach_as<PerfRecord>, examine_perf_record};
}

}  // namespace tracegate
