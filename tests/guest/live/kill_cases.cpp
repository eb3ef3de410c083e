#include "kill_cases.h"

#include "base/files.h"
#include "base/text.h"

namespace tracegate::live {
namespace {

constexpr const char* kprobe_recipe = R"(cd /sys/kernel/tracing
echo 'p:opened do_sys_openat2 path=+0($arg2):ustring' >> kprobe_events
echo 'r:closed do_sys_openat2 fd=$retval' >> kprobe_events
echo 'fd > 0' > events/kprobes/closed/filter
echo 1 > events/kprobes/enable
)";

constexpr const char* synthetic_recipe = R"(cd /sys/kernel/tracing
echo 'took u64 ns' >> synthetic_events
echo 'p:enter vfs_read' >> kprobe_events
echo 'r:leave vfs_read' >> kprobe_events
echo 'hist:keys=common_pid:t=common_timestamp' >> events/kprobes/enter/trigger
echo 'hist:keys=common_pid:d=common_timestamp-$t:onmatch(kprobes.enter).trace(took,$d)' >> events/kprobes/leave/trigger
echo 'hist:keys=ns.log2' >> events/synthetic/took/trigger
)";

// One of its children leaves the session, and one drops the environment.
constexpr const char* stray_children =
    "command = ['cat', '/proc/version'], server = ['sh', '-c', 'setsid sleep 999 & env -i sleep 999 & wait']";

}  // namespace

std::vector<Case> kill_cases() {
  const Strings tracers = split(read_file("/sys/kernel/tracing/available_tracers"));
  const bool graph_needs_top =
      !contains(read_file("/sys/kernel/tracing/instances/theirs/available_tracers"), "function_graph");
  std::vector<Case> cases{
      {"perf-stat", "type = 'perf-stat', events = ['page-faults', 'syscalls:sys_enter_read']"},
      {"perf-record", "type = 'perf-record'"},
      {"tracepoint", "type = 'tracepoint', events = ['syscalls:sys_enter_read'], filter = 'count > 0'"},
      {"kprobe", "type = 'kprobe', function = 'vfs_read', return = true, buffer_kb = 512"},
      {"kprobe-hist", "type = 'kprobe-hist', function = 'vfs_read'"},
      {"uprobe", "type = 'uprobe', function = 'tracegate_user_call'", "builtin = 'user-call'"},
      {"hist",
       "type = 'hist', synthetic = ['asked pid_t who'], kprobes = ['p:ask vfs_read'], triggers = ["
       "'kprobes:ask hist:keys=common_pid:who=common_pid', 'syscalls:sys_exit_read "
       "hist:keys=common_pid:asker=$who:onmatch(kprobes.ask).trace(asked,$asker)', "
       "'synthetic:asked snapshot:1', 'synthetic:asked hist:keys=who']"},
      {"function",
       "type = 'ftrace', tracer = 'function', functions = ['vfs_read'], options = ['func_stack_trace'], "
       "commands = ['vfs_read:stacktrace:5'], snapshot = true, buffer_kb = 512"},
      {.name = "function-graph",
       .tracer =
           "type = 'function-graph', roots = ['vfs_read'], functions = ['rw_verify_area'], max_depth = 2, "
           "options = ['funcgraph-proc'], trace_clock = 'global', buffer_kb = 512",
       .needs_top_level = graph_needs_top},
      {.name = "stack-tracer", .tracer = "type = 'ftrace', tracer = 'stack', functions = ['vfs_read']"},
      {.name = "trace-marker",
       .tracer = "type = 'trace-marker', buffer_kb = 512",
       .workload = "command = ['sh', '-c', 'echo mark > /sys/kernel/tracing/trace_marker']",
       .needs_top_level = true},
      {"ebpf", "type = 'ebpf', attach = 'kprobe/vfs_read'"},
      {"ebpf-reader", "type = 'ebpf', attach = 'tracepoint/syscalls/sys_enter_read', output = 'ring-buffer'"},
      {.name = "probe", .tracer = "type = 'probe', file = 'recipe.sh'", .recipe = synthetic_recipe},
      {.name = "stack",
       .tracer = "type = 'stack', tracers = ['a', 'b']",
       .members = "{name = 'a', type = 'kprobe-hist', function = 'vfs_read'}, "
                  "{name = 'b', type = 'tracepoint', events = ['syscalls:sys_exit_read'], buffer_kb = 512},"},
      {"stray-children", "type = 'tracepoint', events = ['syscalls:sys_enter_read'], buffer_kb = 512",
       stray_children},
      {.name = "strace", .tracer = "type = 'strace', syscalls = ['read']", .tool = "strace"},
      {.name = "trace-cmd", .tracer = "type = 'trace-cmd', events = ['syscalls:sys_enter_read']"},
      {.name = "trace-cmd-system",
       .tracer = "type = 'trace-cmd', events = ['syscalls:sys_enter_read'], scope = 'system'"},
      {.name = "ltrace", .tracer = "type = 'ltrace', calls = ['read']", .tool = "ltrace"},
      {.name = "perf-trace", .tracer = "type = 'perf-trace', syscalls = ['read']", .tool = "perf"},
      {.name = "bpftrace", .tracer = "type = 'bpftrace', script = 'kprobe:vfs_read { @ = count(); }'"},
      {.name = "command",
       .tracer =
           "type = 'command', command = ['strace', '-p', '{pid}', '-o', '{output}'], ready = 'attached', "
           "seen = '^read', max_round = 100",
       .tool = "strace"},
      {.name = "validate-kprobes", .recipe = kprobe_recipe},
      {.name = "validate-synthetic", .recipe = synthetic_recipe},
  };
  for (const std::string tracer : {"wakeup", "hwlat", "osnoise", "timerlat"}) {
    if (!is_one_of(tracer, tracers)) continue;
    cases.push_back(
        {tracer, "type = 'ftrace', tracer = '" + tracer + (tracer == "hwlat" ? "', threshold_us = 5" : "'"),
         "builtin = 'sleep'"});
  }
  return cases;
}

}  // namespace tracegate::live
