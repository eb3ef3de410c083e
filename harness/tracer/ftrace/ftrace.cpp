// The type `ftrace`: which tracers there are, and which keys each takes.

#include "tracer/ftrace/ftrace.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"

namespace tracegate {
namespace {

std::unique_ptr<Tracer> attach_function_graph(const Attachment& attachment) {
  return function_graph_type().attach(attachment);
}

struct FtraceKind {
  std::string_view name;
  std::string_view option;  // that brings it
  std::unique_ptr<Tracer> (*attach)(const Attachment&);
  std::string_view keys;
  std::string_view metrics;
  const char* file = nullptr;  // by which it is known, if it is not in available_tracers

  bool is_in(const Tracefs& top) const { return file != nullptr ? top.has(file) : has_tracer(top, name); }
  // "buffer" stands for the keys of a TraceBuffer.
  bool takes(std::string_view key) const {
    const bool is_of_buffer = is_one_of(key, {"buffer_kb", "trace_clock", "options"});
    return key == "tracer" || is_one_of(is_of_buffer ? "buffer" : key, split(keys));
  }
};

constexpr std::string_view latency_keys = "functions notrace buffer";
constexpr std::string_view spinning_keys = "period_us runtime_us threshold_us buffer";

constexpr auto kinds = std::to_array<FtraceKind>({
    {"function", "FUNCTION_TRACER", attach_function_tracer, "functions notrace commands snapshot buffer"},
    {"function_graph", "FUNCTION_GRAPH_TRACER", attach_function_graph, "functions buffer",
     "function_latency_p50 function_latency_p99"},
    {"wakeup", "SCHED_TRACER", attach_latency_tracer, latency_keys, peak::latency},
    {"wakeup_rt", "SCHED_TRACER", attach_latency_tracer, latency_keys, peak::latency},
    {"wakeup_dl", "SCHED_TRACER", attach_latency_tracer, latency_keys, peak::latency},
    {"irqsoff", "IRQSOFF_TRACER", attach_latency_tracer, latency_keys, peak::latency},
    {"preemptoff", "PREEMPT_TRACER", attach_latency_tracer, latency_keys, peak::latency},
    {"preemptirqsoff", "IRQSOFF_TRACER and CONFIG_PREEMPT_TRACER", attach_latency_tracer, latency_keys,
     peak::latency},
    {"hwlat", "HWLAT_TRACER", attach_noise_tracer, spinning_keys, peak::latency},
    {"osnoise", "OSNOISE_TRACER", attach_noise_tracer, spinning_keys, peak::latency},
    {"timerlat", "TIMERLAT_TRACER", attach_noise_tracer, "period_us buffer", peak::latency},
    {"blk", "BLK_DEV_IO_TRACE", attach_plain_tracer, "devices buffer"},
    {"branch", "BRANCH_TRACER", attach_plain_tracer, "buffer"},
    {"mmiotrace", "MMIOTRACE", attach_plain_tracer, "buffer"},
    {"function_profile", "FUNCTION_PROFILER", attach_function_profiler, "functions notrace", "",
     "function_profile_enabled"},
    {"stack", "STACK_TRACER", attach_stack_tracer, "functions", peak::stack, "stack_max_size"},
});

const FtraceKind* find_kind(const Settings& settings) {
  const std::string name = settings.text("tracer");
  const auto* const found = std::ranges::find(kinds, std::string_view(name), &FtraceKind::name);
  return found == kinds.end() ? nullptr : found;
}

std::unique_ptr<Tracer> attach_ftrace(const Attachment& attachment) {
  const FtraceKind* const kind = find_kind(attachment.settings);
  if (kind == nullptr) throw Error("ftrace has no tracer " + attachment.settings.text("tracer"));
  if (!kind->is_in(Tracefs::open())) {
    throw KernelLacks(fmt::format("the kernel has no {} tracer (CONFIG_{})", kind->name, kind->option));
  }
  return kind->attach(attachment);
}

// "vfs_read:stacktrace:5". The commands that dump the buffer to the console are left out.
bool is_filter_command(const std::string& command) {
  const Strings parts = split(command, ":");
  return parts.size() >= 2 && split(command).size() == 1 && is_function_name(parts[0], true) &&
         is_one_of(parts[1],
                   {"traceon", "traceoff", "stacktrace", "snapshot", "enable_event", "disable_event"});
}

std::optional<SettingProblem> check_values(const Settings& settings) {
  for (const char* key : {"functions", "notrace"}) {
    if (auto problem = check_function_list(settings, key)) return problem;
  }
  for (const std::string& command : settings.texts("commands")) {
    if (is_filter_command(command)) continue;
    return SettingProblem{"commands", command,
                          fmt::format("'{}' is not a filter command", printable(command)),
                          "write FUNCTION:COMMAND[:COUNT], with traceon, traceoff, stacktrace, snapshot, "
                          "enable_event:SYSTEM:EVENT or disable_event:SYSTEM:EVENT"};
  }
  for (const std::string& device : settings.texts("devices")) {
    if (is_plain_name(device)) continue;
    return SettingProblem{"devices", device, fmt::format("'{}' is not the name of a block device", device),
                          R"(write it as in /sys/class/block: ["nvme0n1"])"};
  }
  const Strings functions = settings.texts("functions");
  if (is_one_of("func_stack_trace", settings.texts("options")) &&
      (functions.empty() || is_one_of("*", functions))) {
    return SettingProblem{"options", "func_stack_trace",
                          "a stack trace at every function can lock a machine up",
                          "name a few in 'functions'"};
  }
  if (const SamplingTimes times = sampling_times(settings); times.runtime_us >= times.period_us) {
    return SettingProblem{"runtime_us", "",
                          fmt::format("'runtime_us' must be less than the period of {} us", times.period_us)};
  }
  return check_buffer_keys(settings);
}

std::optional<SettingProblem> check_ftrace(const Settings& settings) {
  const FtraceKind* const kind = find_kind(settings);
  if (kind == nullptr) {
    Strings names;
    for (const FtraceKind& known : kinds) names.emplace_back(known.name);
    const std::string name = settings.text("tracer");
    return SettingProblem{"tracer", "", fmt::format("unknown tracer '{}'", name), suggest(name, names)};
  }
  for (const auto& [key, value] : settings.values) {
    if (kind->takes(key)) continue;
    Strings takers;
    for (const FtraceKind& other : kinds) {
      if (other.takes(key)) takers.emplace_back(other.name);
    }
    return SettingProblem{key, "", fmt::format("'{}' has no effect on the {} tracer", key, kind->name),
                          "it is for " + join(takers, ", ")};
  }
  if (kind->name == "function_graph" && !settings.has("functions")) {
    return SettingProblem{
        "", "", "function_graph needs 'functions'",
        R"(functions = ["*"] traces every function; the type function-graph also takes 'roots')"};
  }
  return check_values(settings);
}

bool ftrace_reports(const Settings& settings, std::string_view metric) {
  const FtraceKind* const kind = find_kind(settings);
  if (kind == nullptr) return false;
  const bool times_calls = kind->name == "function_profile";
  for (const std::string& function : settings.texts("functions")) {
    if (!is_function_name(function, false)) continue;
    if (metric == calls_prefix + function && (times_calls || kind->name == "function")) return true;
    if (metric == time_prefix + function && times_calls) return true;
  }
  return is_one_of(metric, split(kind->metrics));
}

std::string examine_ftrace() {
  const Tracefs top = Tracefs::open();
  Strings present;
  Strings missing;
  for (const FtraceKind& kind : kinds) {
    if (kind.is_in(top)) {
      present.emplace_back(kind.name);
    } else {
      missing.push_back(fmt::format("{} (CONFIG_{})", kind.name, kind.option));
    }
  }
  if (present.empty()) throw KernelLacks("the kernel lacks " + join(missing, ", "));
  return join(present, ", ") + (missing.empty() ? "" : "; lacks " + join(missing, ", "));
}

}  // namespace

std::map<std::string, std::string> filter_functions(const Tracefs& buffer, const Attachment& attachment,
                                                    Undo& undo) {
  const Strings given = attachment.settings.texts("functions");
  const Strings listed = list_functions(buffer, "set_ftrace_filter", given, attachment.symbols, undo);
  list_functions(buffer, "set_ftrace_notrace", attachment.settings.texts("notrace"), attachment.symbols,
                 undo);
  std::map<std::string, std::string> named;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (is_function_name(given[i], false)) named[given[i]] = listed[i];
  }
  return named;
}

TracerType ftrace_type() {
  const std::vector<Key> keys = with_buffer_keys({{"tracer", KeyType::text, true},
                                                  {"functions", KeyType::texts, false, plain_function_name},
                                                  {"notrace", KeyType::texts},
                                                  {"commands", KeyType::texts},
                                                  {"snapshot", KeyType::flag},
                                                  {"devices", KeyType::texts},
                                                  {"period_us", KeyType::count},
                                                  {"runtime_us", KeyType::count},
                                                  {"threshold_us", KeyType::count}});
  return {{"ftrace", keys, check_ftrace, ftrace_reports}, attach_ftrace, examine_ftrace};
}

}  // namespace tracegate
