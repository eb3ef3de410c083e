// The function profiler and the stack tracer. A kernel has one of each, and they use no buffer.

#include <fmt/format.h>

#include "base/units.h"
#include "tracer/ftrace/ftrace.h"

namespace tracegate {
namespace {

using Profiled = std::map<std::string, ProfiledFunction>;

class FunctionProfiler : public Tracer {
 public:
  explicit FunctionProfiler(const Attachment& attachment) : top_(Tracefs::open()) {
    require_unused_function_filters(top_);
    // With a threshold the kernel hides the quicker functions.
    for (const char* file : {"function_profile_enabled", "tracing_thresh"}) require_unused(top_, file);
    named_ = filter_functions(top_, attachment, undo_);
    top_.set("function_profile_enabled", "1", undo_);
  }

  void start() override { at_start_ = read_profile(); }

  Observation stop() override {
    Profiled gained = read_profile();
    Observation observation;
    std::multimap<double, std::string, std::greater<>> by_time;
    for (auto& [name, function] : gained) {
      function.calls -= at_start_[name].calls;
      function.time_ns -= at_start_[name].time_ns;
      observation.seen += function.calls;
      if (function.calls == 0) continue;
      by_time.emplace(function.time_ns,
                      fmt::format("{:<30} {:>10} {:>14.0f}\n", name, function.calls, function.time_ns));
    }
    for (const auto& [given, usual] : named_) {
      // The kernel prints no more of a name.
      const ProfiledFunction& function = gained[usual.substr(0, 30)];
      observation.gauges[calls_prefix + given] = per_operation(function.calls, "calls/op");
      observation.gauges[time_prefix + given] = {Gauge::Kind::per_operation, "ns", {function.time_ns}};
    }
    observation.trace = fmt::format("{:<30} {:>10} {:>14}\n", "# function", "calls", "ns");
    for (std::size_t lines = 0; const auto& [time, line] : by_time) {
      if (++lines <= 50) observation.trace += line;
    }
    return observation;
  }

 private:
  Profiled read_profile() const {
    Profiled functions;
    for (const fs::path& file : list_folder(top_.path() / "trace_stat")) {
      if (file.filename().string().starts_with("function")) add_function_profile(read_file(file), functions);
    }
    return functions;
  }

  Undo undo_;
  Tracefs top_;
  std::map<std::string, std::string> named_;
  Profiled at_start_;
};

class StackTracer : public Tracer {
 public:
  explicit StackTracer(const Attachment& attachment) : top_(Tracefs::open()) {
    constexpr const char* switch_file = "/proc/sys/kernel/stack_tracer_enabled";
    for (const char* file : {switch_file, "stack_trace_filter"}) require_unused(top_, file);
    // Someone may not yet have read the maximum that is there.
    if (kernel_is_shared()) require_unused(top_, "stack_max_size");
    list_functions(top_, "stack_trace_filter", attachment.settings.texts("functions"), attachment.symbols,
                   undo_);
    top_.preserve("stack_max_size", undo_);
    top_.write("stack_max_size", unreachable);
    top_.set(switch_file, "1", undo_);
  }

  // The maximum carries over between rounds: recording a new one is a cost that a running system rarely pays.
  void start() override { top_.write_unexplained("stack_max_size", std::to_string(deepest_)); }

  Observation stop() override {
    deepest_ = parse_unsigned(trim(top_.read("stack_max_size"))).value();
    top_.write_unexplained("stack_max_size", unreachable);
    if (deepest_ == 0) return {};
    const std::string trace = top_.read("stack_trace");
    Observation observation{.trace = printable(trace), .peak = static_cast<double>(deepest_)};
    // Each frame reads "  3)     1432      80   vfs_read+0x9/0x330".
    for (const std::string& line : split(trace, "\n")) {
      if (const Strings words = split(line); !words.empty() && words[0].ends_with(')')) ++observation.seen;
    }
    observation.gauges[peak::stack] = {Gauge::Kind::maximum, "bytes", {*observation.peak}};
    return observation;
  }

 private:
  // A maximum that no stack between rounds can exceed.
  static constexpr const char* unreachable = "1000000";

  Undo undo_;
  Tracefs top_;
  std::uint64_t deepest_ = 0;
};

}  // namespace

// "  vfs_read      5000    1234.567 us     0.246 us        0.012 us", below two lines of headings.
void add_function_profile(std::string_view text, std::map<std::string, ProfiledFunction>& functions) {
  for (const std::string& line : split(text, "\n")) {
    const Strings words = split(line);
    const auto calls = words.size() > 1 ? parse_unsigned(words[1]) : std::nullopt;
    if (!calls) continue;
    ProfiledFunction& function = functions[words[0]];
    function.calls += *calls;
    // A kernel without function_graph has no times.
    if (const auto time = words.size() > 2 ? parse_quantity(words[2]) : std::nullopt)
      function.time_ns += time->number * 1000;
  }
}

std::unique_ptr<Tracer> attach_function_profiler(const Attachment& attachment) {
  return attach_as<FunctionProfiler>(attachment);
}

std::unique_ptr<Tracer> attach_stack_tracer(const Attachment& attachment) {
  return attach_as<StackTracer>(attachment);
}

}  // namespace tracegate
