#include "tracer/tracer.h"

#include <fmt/format.h>

#include <cctype>

#include "base/error.h"
#include "model/result.h"
#include "sys/machine.h"
#include "tracer/tool/preset.h"

namespace tracegate {

std::span<const TracerType> tracer_types() {
  static const std::vector<TracerType> table = with_outside_tracers({
      perf_stat_type(),
      perf_record_type(),
      stack_type(),
      function_graph_type(),
      kprobe_hist_type(),
      ebpf_type(),
      probe_type(),
      tracepoint_type(),
      kprobe_type(),
      uprobe_type(),
      hist_type(),
      trace_marker_type(),
      ftrace_type(),
  });
  return table;
}

const TracerType& find_tracer_type(std::string_view type) {
  for (const TracerType& candidate : tracer_types()) {
    if (candidate.schema.type == type) return candidate;
  }
  throw Error(fmt::format("there is no tracer type '{}'", type));
}

pid_t kernel_pid(pid_t pid) {
  if (!in_initial_pid_namespace()) {
    throw Unsupported(
        "the kernel filters by the pids of the initial namespace; share the host's pid namespace, or set "
        "scope = \"system\"");
  }
  return pid;
}

std::string describe_missing_tracepoint(const std::string& name, const Strings& known) {
  const auto near = nearest(name, known);
  return fmt::format("the kernel has no tracepoint '{}'{}", name,
                     near ? fmt::format("; did you mean '{}'?", *near) : "");
}

std::string describe_refused_kprobe(const std::string& function) {
  return fmt::format("the kernel allows no kprobe on '{}'; try a function that calls it", function);
}

bool reports_function_latency(const Settings& /*settings*/, std::string_view metric) {
  return metric == metric::function_latency_p50 || metric == metric::function_latency_p99;
}

bool is_metric_of_events(const Settings& settings, std::string_view prefix, std::string_view metric) {
  if (!metric.starts_with(prefix)) return false;
  const std::string event(metric.substr(prefix.size()));
  return std::ranges::any_of(settings.texts("events"),
                             [&](const std::string& pattern) { return matches_glob(event, pattern); });
}

bool is_function_name(std::string_view name, bool allow_globs) {
  const std::string_view marks = allow_globs ? "_.*?[]-" : "_.";
  const auto fits = [&](unsigned char c) {
    return std::isalnum(c) || marks.find(static_cast<char>(c)) != marks.npos;
  };
  return !name.empty() && !std::isdigit(static_cast<unsigned char>(name[0])) &&
         std::all_of(name.begin(), name.end(), fits);
}

std::string plain_function_name(std::string_view value) {
  return is_function_name(value, false) ? std::string(value) : "";
}

}  // namespace tracegate
