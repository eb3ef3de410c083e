// What differs between two runs and is not the kernel's doing: none of it may fail.

#include "guest/fixture.h"

namespace tracegate {
namespace {

using testing::HasSubstr;
using testing::Not;

using FalseAlarms = GuestTest;

TEST_F(FalseAlarms, AnotherBuildOfOurOwnProgramsPasses) {
  for (const char* builtin : {"fork", "mmap", "page-fault", "read", "user-call"})
    scenario(builtin, fmt::format("builtin = '{}'", builtin));
  const Judged saved = run({"--save-baseline"});
  ASSERT_TRUE(exited(saved, 0));
  const Ran ran = shell(fmt::format(R"(mkdir other && cp "$0"* other
cp {0}/other_workload other/tracegate-workload && cp {0}/other_bare other/tracegate-bare
other/tracegate run . --kernel {1} --out second)",
                                    shell_words({PROGRAMS_DIR}), new_kernel));
  EXPECT_TRUE(exited(ran, 0)) << ran.output;
  const Judged other = judged({"report", "second"});
  // Or the test would show nothing.
  EXPECT_GT(other.figure("read/none", metric::cost), saved.figure("read/none", metric::cost) * 1.01);
  for (const Cell& cell : other.result.cells) {
    const double before = saved.figure(cell.path(), metric::kernel_cost);
    EXPECT_NEAR(cell.metrics.at(metric::kernel_cost).value, before,
                cell.scenario == "fork" ? before / 50 : before / 200 + 0.1)
        << cell.path();
  }
}

TEST_F(FalseAlarms, ProbesOnLibcStillSeeABuiltinThatWouldRunWithoutIt) {
  scenario("mmap", "builtin = 'mmap'",
           {"type = 'ebpf', attach = 'uprobe/libc.so.6:munmap', events_per_op = 1",
            "name = 'idle', type = 'ebpf', attach = 'uprobe/libc.so.6:mkdir', events_per_op = 0",
            "type = 'ltrace', calls = ['munmap'], events_per_op = 1"});
  const Judged ran = run();
  EXPECT_TRUE(exited(ran, 0));
  for (const char* path : {"mmap/ebpf", "mmap/ltrace"}) EXPECT_TRUE(saw_exactly(ran.cell(path), 1));
  // Its control keeps libc too, or this would be the difference of two programs.
  EXPECT_TRUE(ran.cell("mmap/idle").has_own_control());
  EXPECT_LT(std::abs(ran.figure("mmap/idle", metric::overhead)), ran.figure("mmap/none", metric::cost) / 100);
}

TEST_F(FalseAlarms, AGuestsEnvironmentIsNotTheCallers) {
  write_program("own/mine", "#!/bin/sh\necho \"$PATH $LD_LIBRARY_PATH\"\n");
  scenario("pipeline", "command = ['sh', '-c', 'ls / | sort | wc -l']");
  variables.emplace_back("PATH=/usr/bin:/bin");
  const Judged plain = run();
  variables.back() = fmt::format("PATH=/opt:/usr/local/sbin:{}/own:/var:/bin:/usr/bin", folder.native());
  variables.emplace_back("LD_LIBRARY_PATH=/opt:/var");
  // On a busy host a rerun moves by some millionths. Searching more folders would cost far more.
  EXPECT_NEAR(run().figure("pipeline/none", metric::cost) / plain.figure("pipeline/none", metric::cost), 1,
              5e-5);
  EXPECT_EQ(exec({"--kernel", new_kernel}, "mine").output,
            fmt::format("/usr/bin:/bin:/usr/sbin:/sbin:{}/own \n", folder.native()));
}

TEST_F(FalseAlarms, ACellThatDoesNotRepeatIsJudgedWithItsSpread) {
  scenario("true", "command = ['true'], cpus = 2");
  ASSERT_TRUE(exited(run({"--save-baseline"}), 0));
  for (std::size_t rerun = 1; rerun <= 6; ++rerun) {
    // What else a guest holds moves the CPUs' turns.
    write("ballast", std::string(rerun * 10'000, 'x'));
    const Judged ran = run({"--carry", "ballast"});
    EXPECT_TRUE(exited(ran, 0)) << ran.cell("true/none").judgement.reason;
    EXPECT_GT(ran.cell("true/none").metrics.at(metric::cost).noise.value_or(Noise()).error, 0);
  }
}

TEST_F(FalseAlarms, ThreadsPassAParameterThatDoesNothing) {
  const Strings futex{"run", SOURCE_DIR "/scenarios/full/futex.toml", "--kernel", new_kernel};
  const auto with = [&](Strings options) {
    options.insert(options.begin(), futex.begin(), futex.end());
    return tracegate(options);
  };
  ASSERT_TRUE(exited(with({"--save-baseline"}), 0));
  const Ran ran = with({"--append", "nothing=1"});
  EXPECT_TRUE(exited(ran, 0)) << ran.output;
}

TEST_F(FalseAlarms, AChangeOnSeveralCpusIsExplainedInFull) {
  scenario("calls", "builtin = 'open', threads = 2, cpus = 2");
  const Judged ran = run({"--append", "init_on_free=1", "--against", new_kernel});
  const Cell& cell = ran.cell("calls/none");
  ASSERT_TRUE(has_status(cell, Status::fail, "cost grew"));
  double explained = 0;
  for (const FunctionChange& function : cell.judgement.explanation) explained += function.change();
  const Metric& cost = cell.metrics.at(metric::cost);
  EXPECT_NEAR(explained, cost.value - cell.judgement.of(metric::cost).baseline.value_or(0), 0.2);
}

// The limit has to let a guest start on a busy machine, and these workloads never end.
class Overtime : public GuestTest {
 protected:
  Judged run_out_of_time(const Strings& options = {}) const {
    Strings all{"--timeout", "20s"};
    all.insert(all.end(), options.begin(), options.end());
    return run(all);
  }
};

TEST_F(Overtime, AWorkloadThatIsStillAtWorkIsAnErrorAndNoBadCommit) {
  scenario("slow", "command = ['sh', '-c', 'echo step one; while :; do :; done']");
  const Judged ran = run_out_of_time({"--against", new_kernel, "--bisect"});
  EXPECT_TRUE(exited(ran, 128, "cannot go on"));
  for (const char* part : {"still at work", "--timeout", "step one"})
    EXPECT_TRUE(has_status(ran.cell("slow/none"), Status::error, part));
  EXPECT_THAT(ran.cell("slow/none").judgement.reason, Not(HasSubstr("hung")));
}

TEST_F(Overtime, OnlyARealHangFails) {
  scenario("frozen",
           "command = ['sh', '-c', 'fsfreeze -f $TMPDIR; touch $TMPDIR/file'], filesystem = 'ext4'");
  scenario("unwoken", "command = ['sh', '-c', 'mkfifo /tmp/fifo; cat /tmp/fifo']");
  const Judged ran = run_out_of_time();
  EXPECT_TRUE(exited(ran, 1));
  EXPECT_TRUE(has_status(ran.cell("frozen/none"), Status::fail, "is blocked in the kernel"));
  EXPECT_TRUE(has_status(ran.cell("unwoken/none"), Status::fail, "nothing wakes them"));
}

}  // namespace
}  // namespace tracegate
