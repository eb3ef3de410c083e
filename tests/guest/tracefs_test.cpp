// The tracers that work through tracefs. Those that Debian's generic kernels lack are in slow/ftrace_test.sh.

#include "guest/fixture.h"

namespace tracegate {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using TracefsTracers = GuestTest;

TEST_F(TracefsTracers, EventsAreFetchedFilteredAndCounted) {
  scenario("read", "builtin = 'read'",
           {"type = 'tracepoint', events = ['syscalls:sys_*_read', 'syscalls:sys_enter_write'], "
            "options = ['stacktrace'], trace_clock = 'mono'",
            "name = 'small', type = 'tracepoint', events = ['syscalls:sys_enter_read'], buffer_kb = 16",
            "type = 'kprobe', function = 'vfs_read', arguments = ['size=$arg3:u64'], filter = 'size == 1'",
            "name = 'never', type = 'kprobe', function = 'vfs_read', return = true, "
            "arguments = ['got=$retval:s64'], filter = 'got != 1', events_per_op = 0"});
  const Judged ran = run();
  EXPECT_TRUE(saw_exactly(ran.cell("read/tracepoint"), 2));
  EXPECT_EQ(ran.figure("read/tracepoint", "events.syscalls:sys_exit_read"), 1);
  EXPECT_EQ(ran.figure("read/tracepoint", "events.syscalls:sys_enter_write"), 0);
  EXPECT_THAT(ran.cell("read/tracepoint").trace, HasSubstr("<stack trace>"));

  const Cell& small = ran.cell("read/small");
  EXPECT_TRUE(has_status(small, Status::fail, "lost"));
  EXPECT_EQ(small.events.seen + small.events.lost, small.operations);

  EXPECT_TRUE(saw_exactly(ran.cell("read/kprobe"), 1));
  EXPECT_THAT(ran.cell("read/kprobe").trace, HasSubstr("size=1"));
  EXPECT_TRUE(saw_exactly(ran.cell("read/never"), 0));
  EXPECT_GT(ran.figure("read/never", metric::overhead), 100);
}

TEST_F(TracefsTracers, HistTurnsTablesIntoMetrics) {
  write("read.toml", R"toml(
    workload = {builtin = "read"}
    [[tracer]]
    type = "hist"
    kprobes = ["p:enter vfs_read", "r:leave vfs_read"]
    synthetic = ["took u64 took"]
    events = ["kprobes:enter"]
    triggers = [
      "kprobes:enter hist:keys=common_pid:since=common_timestamp",
      "kprobes:leave hist:keys=common_pid:spent=common_timestamp-$since:onmatch(kprobes.enter).took($spent)",
      "synthetic:took hist:keys=common_pid:worst=took:onmax($worst).snapshot()",
      "synthetic:took hist:keys=took.buckets=10:vals=took",
    ]
    unit = "ns"
    gate.metrics = {"hist.p99" = "5%", "hist.max" = "5%", "hist.took" = "5%"}
    [[tracer]]
    name = "rows"
    type = "hist"
    triggers = ["syscalls:sys_enter_read hist:keys=count"]
    rows = true
    [[tracer]]
    name = "full"
    type = "hist"
    triggers = ["syscalls:sys_enter_read hist:keys=common_timestamp:size=128"])toml");
  const Judged ran = run();
  ASSERT_TRUE(saw_exactly(ran.cell("read/hist"), 1));
  const double median = ran.figure("read/hist", "hist.p50");
  EXPECT_LT(median, ran.figure("read/hist", metric::latency_p50));
  EXPECT_NEAR(ran.figure("read/hist", "hist.took"), median, median / 10);
  EXPECT_GT(ran.figure("read/hist", "hist.max"), median);
  EXPECT_THAT(ran.cell("read/hist").trace, ContainsRegex("Snapshot taken.*# The snapshot.*vfs_read"));

  EXPECT_EQ(ran.figure("read/rows", "hist.row.1"), 1);
  EXPECT_EQ(ran.figure("read/rows", "hist.entries"), 1);
  const Cell& full = ran.cell("read/full");
  EXPECT_TRUE(has_status(full, Status::fail, "lost"));
  EXPECT_EQ(full.events.seen + full.events.lost, full.operations);
}

TEST_F(TracefsTracers, FtraceCountsCallsAndFindsTheDeepestStack) {
  scenario("read", "builtin = 'read'",
           {"type = 'ftrace', tracer = 'function', functions = ['ksys_read', 'vfs_read*'], notrace = "
            "['ksys_read']",
            "name = 'snapshot', type = 'ftrace', tracer = 'function', functions = ['vfs_read', 'ksys_read'], "
            "commands = ['read_zero:snapshot:1'], buffer_kb = 1024",
            "name = 'stack', type = 'ftrace', tracer = 'stack', functions = ['read_zero'], "
            "gate.metrics.max_stack = '5%'",
            "name = 'irqsoff', type = 'ftrace', tracer = 'irqsoff'"});
  const Judged ran = run();
  EXPECT_TRUE(saw_exactly(ran.cell("read/ftrace"), 1));
  EXPECT_EQ(ran.figure("read/ftrace", "calls.ksys_read"), 0);

  const Cell& snapshot = ran.cell("read/snapshot");
  EXPECT_TRUE(saw_exactly(snapshot, 2));
  EXPECT_EQ(ran.figure("read/snapshot", "calls.vfs_read"), 1);
  // It was taken in the first operation.
  EXPECT_THAT(split(snapshot.trace, "\n"),
              testing::ElementsAre(HasSubstr(": ksys_read"), HasSubstr(": vfs_read")));

  EXPECT_TRUE(has_status(ran.cell("read/stack"), Status::fresh));
  EXPECT_GT(ran.figure("read/stack", "max_stack"), 100);
  EXPECT_THAT(ran.cell("read/stack").trace, ContainsRegex("read_zero.*vfs_read.*do_syscall_64"));
  EXPECT_TRUE(has_status(ran.cell("read/irqsoff"), Status::unsupported, "CONFIG_IRQSOFF_TRACER"));
}

TEST_F(TracefsTracers, UserSpaceIsProbedInProgramsAndLibraries) {
  scenario("builtin", "builtin = 'user-call'",
           {"name = 'entry', type = 'uprobe', function = 'tracegate_user_call'",
            "name = 'marker', type = 'trace-marker'"});
  // The kernel's parser would split this path.
  bring("instrumented");
  fs::rename(folder / "instrumented", folder / "my program");
  scenario("own", "command = ['./my program'], operations = 100",
           {"name = 'usdt', type = 'uprobe', usdt = 'instrumented:step'",
            "name = 'libc', type = 'uprobe', binary = 'libc.so.6', function = 'getppid', return = true, "
            "arguments = ['parent=$retval:s32'], filter = 'parent > 0'",
            "name = 'marker', type = 'trace-marker', match = 'beg*'"});
  const Judged ran = run();
  for (const char* path : {"builtin/entry", "builtin/marker", "own/libc", "own/marker"}) {
    EXPECT_TRUE(saw_exactly(ran.cell(path), 1));
  }
  EXPECT_TRUE(saw_exactly(ran.cell("own/usdt"), 2));
  EXPECT_THAT(ran.cell("own/libc").trace, HasSubstr("parent="));
}

TEST_F(TracefsTracers, OneThatCannotAttachSaysWhy) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"type = 'tracepoint', events = ['sched:sched_swich']", "did you mean 'sched:sched_switch'?"},
      {"type = 'kprobe', function = 'vfs_read', filter = 'size == 1'", "Field not found"},
      {"type = 'uprobe', function = 'tracegate_user_cal'", "did you mean 'tracegate_user_call'?"},
      {"type = 'uprobe', binary = 'libc.so.6', function = 'strlen'", "is an IFUNC"},
      {"type = 'hist', triggers = ['sched:sched_switch hist:keys=nothing']", "Couldn't find field"},
      {"type = 'ftrace', tracer = 'function', options = ['nooverwrit']", "did you mean 'nooverwrite'?"}};
  Strings tracers;
  for (const auto& [keys, words] : cases)
    tracers.push_back(fmt::format("name = 't{}', {}", tracers.size(), keys));
  scenario("read", "builtin = 'read'", tracers);
  const Judged ran = run();
  for (std::size_t i = 0; i < cases.size(); ++i) {
    EXPECT_TRUE(has_status(ran.cell(fmt::format("read/t{}", i)), Status::error, cases[i].second));
  }
}

class TracefsTogether : public GuestTest, public testing::WithParamInterface<const char*> {};

TEST_P(TracefsTogether, EachCountsItsOwnEventsAndLeavesNoTrace) {
  const Strings kinds{
      "type = 'tracepoint', events = ['syscalls:sys_enter_getppid'], buffer_kb = 64",
      "type = 'kprobe', function = '__x64_sys_getppid', buffer_kb = 64",
      "type = 'kprobe', function = '__x64_sys_getppid', return = true, buffer_kb = 64",
      "type = 'kprobe-hist', function = '__x64_sys_getppid'",
      "type = 'uprobe', function = 'ask_for_parent', buffer_kb = 64",
      // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): one tracer, on several lines
      "type = 'hist', synthetic = ['asked pid_t who'], kprobes = ['p:ask __x64_sys_getppid'], triggers = ["
      "'kprobes:ask hist:keys=common_pid:who=common_pid', "
      "'syscalls:sys_exit_getppid hist:keys=common_pid:asker=$who:onmatch(kprobes.ask).trace(asked,$asker)', "
      "'synthetic:asked snapshot:1', 'synthetic:asked hist:keys=who if who > 0']",
      "type = 'ftrace', tracer = 'function', functions = ['__x64_sys_getppid'], options = "
      "['func_stack_trace'], "
      "commands = ['*_sys_getppid:stacktrace'], snapshot = true, buffer_kb = 256",
      "type = 'ftrace', tracer = 'function_graph', functions = ['__x64_sys_getppid'], "
      "options = ['funcgraph-proc'], trace_clock = 'global', buffer_kb = 64"};
  Strings tracers;
  std::string expected;
  for (const std::string& keys : kinds) {
    expected += fmt::format("t{} saw 100 and lost 0\n", tracers.size());
    tracers.push_back(fmt::format("name = 't{}', {}", tracers.size(), keys));
  }
  bring("attach_all");
  scenario("all", "command = ['./attach_all']", tracers);
  const Ran ran =
      exec({"--kernel", GetParam(), "--timeout", "10m", "--carry", "all.toml"}, "./attach_all all.toml");
  EXPECT_TRUE(exited(ran, 0));
  EXPECT_EQ(ran.output, expected);
  EXPECT_THAT(ran.errors, testing::Not(HasSubstr("warning")));
}

INSTANTIATE_TEST_SUITE_P(Debian, TracefsTogether, testing::Values(old_kernel, new_kernel));

}  // namespace
}  // namespace tracegate
