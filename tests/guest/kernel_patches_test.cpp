// What a kernel developer needs of a guest: the kernel suite, shared lines, memory, and a workload's
// surroundings.

#include "guest/fixture.h"

namespace tracegate {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;

class KernelPatches : public GuestTest {
 protected:
  static const SharedLine& line_on(const Cell& cell, const std::string& data) {
    for (const SharedLine& line : cell.shared_lines) {
      if (contains(describe(line.name), data)) return line;
    }
    throw Error("no line holds " + data);
  }
};

TEST_F(KernelPatches, TheWholeSuiteIsMeasuredAndPassesItsOwnBaseline) {
  const std::string scenarios = SOURCE_DIR "/scenarios/kernel";
  const Strings suite{"run", "--kernel", old_kernel, scenarios, "--baseline", "baselines"};
  Strings saving = suite;
  saving.emplace_back("--save-baseline");
  const Judged first = judged(saving);
  ASSERT_TRUE(exited(first, 0));
  for (const Cell& cell : first.result.cells)
    EXPECT_TRUE(cell.memory.has_value()) << cell.path() << cell.problem;
  EXPECT_TRUE(exited(judged(suite), 0));
}

TEST_F(KernelPatches, ThreadsThatOnlyWaitOrReadShareNothingWithThemselves) {
  scenario("read", "builtin = 'read', threads = 2, cpus = 2, max_round = 1000",
           {"type = 'ftrace', tracer = 'function'", "type = 'perf-trace', syscalls = ['read']"});
  const Judged ran = run();
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_LT(ran.figure("read/ftrace", metric::line_transfers), 1);
  EXPECT_LT(ran.figure("read/perf-trace", metric::line_transfers), 50);
}

TEST_F(KernelPatches, WorkersStartTogetherBesideAReader) {
  scenario("read", "builtin = 'read', threads = 2, cpus = 2, max_round = 1000",
           {"type = 'ebpf', attach = 'fentry/vfs_read', output = 'perf-buffer'"});
  const Judged ran = run();
  ASSERT_TRUE(exited(ran, 0));
  // Each record takes three locks to wake the reader. Workers that ran one after the other would move half.
  EXPECT_NEAR(ran.figure("read/ebpf", metric::line_transfers), 6.2, 0.5);
}

TEST_F(KernelPatches, ACounterInAnArrayMovesOnceACallAndOneForEachCpuNever) {
  bring("counters.bpf.o");
  scenario("calls", "builtin = 'getppid', processes = 2, cpus = 2",
           {"name = 'all', type = 'ebpf', object = 'counters.bpf.o', programs = ['count_for_all']",
            "name = 'each', type = 'ebpf', object = 'counters.bpf.o', programs = ['count_for_each']"});
  const Judged ran = run();
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_THAT(split(ran.result.kernels.at(0).environment.guest_cpu), testing::Not(testing::Contains("ht")));
  EXPECT_EQ(ran.figure("calls/none", metric::line_transfers), 0);
  EXPECT_EQ(ran.figure("calls/each", metric::line_transfers), 0);
  EXPECT_NEAR(ran.figure("calls/all", metric::line_transfers), 1, 0.01);
  const SharedLine& line = line_on(ran.cell("calls/all"), "BPF map for_all (calls)");
  EXPECT_EQ(line.writers, Strings{"count_for_all [bpf]"});
  EXPECT_STREQ(kind_of_sharing(line), "true sharing");
  EXPECT_THAT(tracegate({"report", "reports/latest"}).output, HasSubstr("an upper bound, and not a time"));
}

TEST_F(KernelPatches, ThreadsShareTheirLocksAndFlushEachOthersTlbs) {
  scenario("open", "builtin = 'open', threads = 2, cpus = 2");
  scenario("threads", "builtin = 'mmap', threads = 2, cpus = 2");
  scenario("processes", "builtin = 'mmap', processes = 2, cpus = 2");
  const Judged ran = run();
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_TRUE(line_on(ran.cell("open/none"), "slab cache files_cache (file_lock").name.is_lock);
  EXPECT_TRUE(line_on(ran.cell("threads/none"), "mmap_lock").name.is_lock);
  EXPECT_GT(ran.figure("threads/none", metric::ipis), 0.5);
  EXPECT_LT(ran.figure("processes/none", metric::ipis), 0.05);
}

TEST_F(KernelPatches, MemoryIsCountedByCacheAndALeakNamesItsAllocator) {
  scenario("getppid", "builtin = 'getppid'");
  scenario("open", "builtin = 'open'");
  scenario("fault", "builtin = 'page-fault'");
  scenario("fork", "builtin = 'fork'");
  // Nothing ever removes a set of System V semaphores.
  scenario("leak", "command = ['perl', '-e', 'semget(0, 8, 0600) // die for 1..100'], operations = 100");
  const Judged ran = run();
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_EQ(ran.figure("getppid/none", metric::memory_allocated), 0);
  EXPECT_EQ(ran.cell("open/none").memory.value().pools.at("names_cache").allocated, 4096);
  EXPECT_NEAR(ran.cell("fault/none").memory.value().pools.at("pages").allocated, 4096, 40);
  EXPECT_EQ(ran.cell("fork/none").memory.value().pools.at("task_struct").allocated_by, "copy_process");
  for (const char* const cell : {"open/none", "fault/none", "fork/none"})
    EXPECT_EQ(ran.figure(cell, metric::memory_retained), 0);
  const PoolUse leak = ran.cell("leak/none").memory.value().pools.at("kmalloc-1k");
  EXPECT_NEAR(leak.retained, 1024, 50);
  EXPECT_EQ(leak.retained_by, "newary");
}

TEST_F(KernelPatches, AWorkloadRunsInItsSurroundings) {
  const std::string around =
      "cgroup = {'memory.max' = '512M'}, sysctl = {vm.overcommit_memory = 1}, "
      "mounts = [{type = 'tmpfs', at = '/mnt/work', options = 'noatime,huge=always'}]";
  write_program("check", R"sh(#!/bin/sh
set -ex
read -r group </proc/self/cgroup
read -r most <"/sys/fs/cgroup${group#0::}/memory.max"
[ "$most $(cat /proc/sys/vm/overcommit_memory)" = "536870912 1" ]
grep '/mnt/work tmpfs .*noatime.*huge=always' /proc/mounts
)sh");
  scenario("command", "command = ['./check'], " + around);
  scenario("builtin",
           "builtin = 'create', setup = ['sh', '-c', 'case $TMPDIR in /mnt/work/*) ;; *) exit 1; esac'], " +
               around);
  scenario("plain", "builtin = 'create'");
  scenario("accounted", "builtin = 'create', cgroup = true");
  scenario("unknown", "builtin = 'getppid', sysctl = {'vm.no_such' = 1}");
  scenario("refused", "builtin = 'getppid', cgroup = {'memory.max' = 'lots'}");
  const Judged ran = run();
  EXPECT_TRUE(has_status(ran.cell("command/none"), Status::fresh, ""));
  for (const char* const cell : {"builtin/none", "accounted/none"})
    EXPECT_GT(ran.figure(cell, metric::cost), 1.02 * ran.figure("plain/none", metric::cost)) << cell;
  EXPECT_TRUE(
      has_status(ran.cell("unknown/none"), Status::unsupported, "the kernel has no sysctl vm.no_such"));
  EXPECT_TRUE(
      has_status(ran.cell("refused/none"), Status::error, "cannot set the cgroup's memory.max to lots"));
}

TEST_F(KernelPatches, OnALiveMachineTheSurroundingsAreUndoneOrRefused) {
  scenario("undone",
           "builtin = 'open', processes = 2, cgroup = true, sysctl = {vm.overcommit_memory = 1}, "
           "mounts = [{type = 'tmpfs', at = '/mnt/new/work'}]");
  scenario("for-good", "builtin = 'getppid', sysctl = {kernel.modules_disabled = 1}");
  scenario("no-teardown", "builtin = 'getppid', setup = ['sh', '-c', ':']");
  const Ran ran = exec(
      with_tracegate({"--kernel", new_kernel, "--carry", ".", "--carry", "/bin/mount", "--carry", "/bin/cat"},
                     {"agent", "workload"}),
      fmt::format(R"sh(mount -t cgroup2 none /sys/fs/cgroup
state() {{ cat /proc/mounts /proc/sys/vm/overcommit_memory /proc/sys/kernel/modules_disabled; echo /mnt* /sys/fs/cgroup/*/; }}
before=$(state)
{} run . --time-budget 0 --format ktap
[ "$before" = "$(state)" ] && echo as it was)sh",
                  tracegate_program));
  EXPECT_THAT(ran.output, AllOf(HasSubstr("host/undone/none\n"), HasSubstr("could not be set back"),
                                HasSubstr("nothing would undo"), HasSubstr("as it was")))
      << ran.errors;
}

TEST_F(KernelPatches, ARunOfSecondsIsShortAndItsCostIsForOneOperation) {
  bring("timed");
  scenario("builtin", "builtin = 'getppid'");
  for (const std::string way : {"sleep", "alarm", "clock"}) {
    scenario(way, "command = ['./timed', '" + way +
                      R"('], operations = {regex = '^total: (\d+)', sum = true}, speed_up = 100)");
  }
  const Judged ran = run();
  ASSERT_TRUE(exited(ran, 0));
  for (const std::string way : {"sleep", "alarm", "clock"}) {
    EXPECT_NEAR(ran.figure(way + "/none", metric::cost) / ran.figure("builtin/none", metric::cost), 1.05, 0.1)
        << way;
    EXPECT_LT(ran.cell(way + "/none").operations, 5'000'000) << way;
  }
}

TEST_F(KernelPatches, AMailHasTheChangeItsCauseAndTheCommand) {
  const auto with_huge_pages = [&](const char* mode) {
    write_program("choose",
                  fmt::format("#!/bin/sh\necho {} >/sys/kernel/mm/transparent_hugepage/enabled\n", mode));
  };
  scenario("huge", "builtin = 'huge-fault', setup = ['./choose']");
  with_huge_pages("madvise");
  ASSERT_TRUE(exited(run({"--save-baseline", "--out", "with"}), 0));
  with_huge_pages("never");
  const Judged ran = run({"--out", "without"});
  EXPECT_THAT(ran.cell("huge/none").judgement.cause.value().gone, Contains("do_huge_pmd_anonymous_page"));
  EXPECT_THAT(tracegate({"report", "without", "--format", "mail"}).output,
              AllOf(testing::StartsWith("Subject: [REGRESSION] huge: "),
                    HasSubstr("page faults in an operation: 1 -> 512"),
                    HasSubstr("  tracegate run --kernel debian:6.12 .")));
  EXPECT_THAT(tracegate({"compare", "without", "with"}).output,
              AllOf(HasSubstr("improved"), HasSubstr("512 -> 1")));
}

}  // namespace
}  // namespace tracegate
