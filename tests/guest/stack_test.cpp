// Sampling, several tracers at once, and what a tracer takes besides its cost.

#include "guest/fixture.h"
#include "model/footprint.h"
#include "model/stacks.h"

namespace tracegate {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Key;

using PerfRecord = GuestTest;

TEST_F(PerfRecord, SamplesByTimeOrByEventAndCountsWhatIsLost) {
  const std::string every_read = "type = 'perf-record', event = 'syscalls:sys_enter_read', events_per_op = 1";
  scenario("read", "builtin = 'read'",
           {"name = 'timer', type = 'perf-record', frequency = 20011, call_graph = true",
            "name = 'all', " + every_read, "name = 'small', buffer_kb = 4, " + every_read,
            "name = 'precise', type = 'perf-record', event = 'cycles:pp'"});
  const Judged ran = run();
  const Cell& timer = ran.cell("read/timer");
  const double seconds = ran.figure("read/timer", metric::cost) * static_cast<double>(timer.operations) / 1e9;
  EXPECT_NEAR(static_cast<double>(timer.events.seen), seconds * 20011, seconds * 20011 / 10);
  EXPECT_GT(ran.figure("read/timer", metric::overhead), 1);
  EXPECT_NEAR(total_of(timer.recorded.functions), 100, 1);
  EXPECT_THAT(timer.recorded.stacks, Contains(Key(HasSubstr("ksys_read;vfs_read"))));
  EXPECT_THAT(read_file(folder / "reports/latest/report.html"), HasSubstr("read/timer, as it recorded"));

  EXPECT_TRUE(saw_exactly(ran.cell("read/all"), 1));
  const Cell& small = ran.cell("read/small");
  EXPECT_TRUE(has_status(small, Status::fail, "lost"));
  EXPECT_EQ(small.events.seen + small.events.lost, small.operations);
  EXPECT_TRUE(has_status(ran.cell("read/precise"), Status::unsupported, "no such counter"));
}

using Stacked = GuestTest;

TEST_F(Stacked, EachTracerKeepsItsCountAndTheCostsAddUp) {
  scenario("read", "builtin = 'read'",
           {"name = 'a', type = 'tracepoint', events = ['syscalls:sys_enter_read'], events_per_op = 1",
            "name = 'b', type = 'kprobe-hist', function = 'vfs_read', events_per_op = 1",
            "name = 'idle', type = 'kprobe-hist', function = 'vfs_mkdir'",
            "name = 'both', type = 'stack', tracers = ['a', 'b']",
            "name = 'hidden', type = 'stack', tracers = ['b', 'idle']"});
  const Judged ran = run({"--tracer", "a", "--tracer", "b", "--tracer", "stack"});
  const Cell& both = ran.cell("read/both");
  ASSERT_TRUE(has_status(both, Status::fresh));
  for (const Layer& layer : both.layers) EXPECT_EQ(layer.events.seen, both.operations) << layer.tracer;
  const double sum = ran.figure("read/a", metric::overhead) + ran.figure("read/b", metric::overhead);
  EXPECT_NEAR(ran.figure("read/both", metric::overhead), sum, sum / 50);
  EXPECT_TRUE(has_status(ran.cell("read/hidden"), Status::fail, "idle saw no event"));
}

TEST_F(Stacked, MarkersAreWrittenUnderAToolThatStartsTheWorkload) {
  scenario("calls", "builtin = 'user-call'",
           {"name = 'a', type = 'trace-marker', events_per_op = 1",
            "name = 'b', type = 'strace', syscalls = ['write']",
            "name = 'both', type = 'stack', tracers = ['a', 'b']"});
  const Judged ran = run({"--tracer", "stack"});
  const Cell& both = ran.cell("calls/both");
  ASSERT_TRUE(has_status(both, Status::fresh));
  EXPECT_EQ(both.layers.at(0).events.seen, both.operations);
}

using Footprint = GuestTest;

TEST_F(Footprint, ShowsBuffersAndWhoElsePays) {
  scenario("read", "builtin = 'read'",
           {"type = 'tracepoint', events = ['syscalls:sys_enter_read'], buffer_kb = 8192",
            "type = 'ebpf', attach = 'kprobe/vfs_read'"});
  const Judged ran = run({"--footprint"});
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_NEAR(ran.figure("read/tracepoint", metric::kernel_memory), 8192, 2048);
  EXPECT_LT(ran.figure("read/ebpf", metric::kernel_memory), 1024);
  // One system call's tracepoint sends all of them down the slow path.
  EXPECT_GT(ran.figure("read/tracepoint", metric::bystander_syscall_overhead), 50);
  EXPECT_NEAR(ran.figure("read/ebpf", metric::bystander_syscall_overhead), 0, 1);
  // The filter on the process runs inside the probe.
  EXPECT_GT(ran.figure("read/ebpf", metric::bystander_overhead),
            ran.figure("read/ebpf", metric::overhead) / 2);
  for (const char* name : {metric::attach_time, metric::detach_time})
    EXPECT_GT(ran.figure("read/ebpf", name), 10'000);
  EXPECT_FALSE(ran.cell("read/none").metrics.contains(metric::attach_time));
}

}  // namespace
}  // namespace tracegate
