// Users' commands as workloads, well behaved and not.

#include "guest/fixture.h"

namespace tracegate {
namespace {

using Commands = GuestTest;

TEST_F(Commands, EveryTracerFollowsAProgramsDescendants) {
  bring("family");
  // On newer kernels ftrace knows this function by another of its names.
  scenario("family", "command = ['./family', '3', '100'], operations = 400",
           all_tracers("syscalls:sys_enter_getppid", "__x64_sys_getppid", "events_per_op = 1"));
  const Judged ran = run();
  EXPECT_TRUE(exited(ran, 0));
  for (const std::string& tracer : four_tracers) EXPECT_TRUE(saw_exactly(ran.cell("family/" + tracer), 1));
}

TEST_F(Commands, AScriptGetsItsProgramsAndOnlyTheFilesThatAreNamed) {
  write("my data/input", "text\n");
  write_program("script", "#!/bin/sh\ngrep -q text 'my data/input'\n");
  scenario("with", "command = ['./script'], files = ['my data']",
           {"type = 'perf-stat', events = ['sched:sched_process_exec']"});
  scenario("without", "command = ['./script']");
  const Judged ran = run();
  EXPECT_TRUE(saw_exactly(ran.cell("with/perf-stat"), 2));
  for (const char* words : {"my data/input: No such file", "`files` in [workload]"}) {
    EXPECT_TRUE(has_status(ran.cell("without/none"), Status::error, words));
  }
}

TEST_F(Commands, AFailureIsAnErrorWithTheEndOfItsOutput) {
  scenario("fails", "command = ['sh', '-c', 'echo last $((6 * 7)); exit 4']");
  scenario("crashes", "command = ['sh', '-c', 'kill -SEGV $$']");
  scenario("later", "command = ['sh', '-c', 'mkdir once']");
  scenario("floods", "command = ['sh', '-c', 'yes | head -c 20000000; echo end $((6 * 7)); exit 1']");
  const Judged ran = run();
  EXPECT_TRUE(exited(ran, 3));
  EXPECT_TRUE(has_status(ran.cell("fails/none"), Status::error, "exited with status 4\nlast 42"));
  EXPECT_TRUE(has_status(ran.cell("crashes/none"), Status::error, "was killed by SIGSEGV"));
  EXPECT_TRUE(has_status(ran.cell("later/none"), Status::error, "in a later run"));
  EXPECT_TRUE(has_status(ran.cell("floods/none"), Status::error, "end 42"));
  EXPECT_LT(ran.cell("floods/none").problem.size(), 1000);
}

TEST_F(Commands, OneThatNeverEndsFailsAtTheLimit) {
  scenario("stuck", "command = ['sleep', 'inf']");
  const Judged ran = run({"--timeout", "10s"});
  EXPECT_TRUE(exited(ran, 1));
  EXPECT_TRUE(has_status(ran.cell("stuck/none"), Status::fail, "--timeout"));
}

TEST_F(Commands, APanicFailsItsCellAndDisturbsNoOther) {
  scenario("a", "command = ['sh', '-c', 'echo c > /proc/sysrq-trigger']");
  scenario("b", "builtin = 'getppid'");
  const Judged ran = run({"--jobs", "1"});
  EXPECT_TRUE(exited(ran, 1));
  EXPECT_TRUE(has_status(ran.cell("a/none"), Status::fail, "Kernel panic - not syncing: sysrq"));
  EXPECT_TRUE(has_status(ran.cell("a/none"), Status::fail, "the console's last lines"));
  EXPECT_TRUE(has_status(ran.cell("b/none"), Status::fresh));
}

}  // namespace
}  // namespace tracegate
