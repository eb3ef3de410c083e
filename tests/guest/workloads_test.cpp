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

TEST_F(Commands, ThreadsShareARoundAndADiskIsExt4) {
  scenario("tcp", "builtin = 'tcp', size = '1KiB', threads = [3]",
           {"type = 'perf-stat', events = ['syscalls:sys_enter_sendto'], events_per_op = 2"});
  scenario("disk", "builtin = 'file-io'",
           {"type = 'perf-stat', events = ['ext4:ext4_sync_file_enter'], events_per_op = 1"});
  const Judged ran = run();
  EXPECT_TRUE(exited(ran, 0));
  EXPECT_TRUE(saw_exactly(ran.cell("tcp,threads=3/perf-stat"), 2));
  EXPECT_TRUE(saw_exactly(ran.cell("disk/perf-stat"), 1));
}

TEST_F(Commands, ShorterRoundsOfABuiltInGiveTheSameCost) {
  scenario("whole", "builtin = 'getppid'");
  scenario("short", "builtin = 'getppid', max_round = 500");
  const Judged ran = run();
  const Cell& cell = ran.cell("short/none");
  EXPECT_EQ(cell.operations, 500 * cell.samples.cost.size());
  EXPECT_NEAR(ran.figure("short/none", "cost"), ran.figure("whole/none", "cost"), 1);
}

TEST_F(Commands, EachGoogleBenchmarkIsARowThatCostsItsIterationsAlone) {
  bring("own_benchmark");
  scenario("own", "benchmark = './own_benchmark'",
           {"type = 'perf-stat', events = ['syscalls:sys_enter_getppid']"});
  scenario("ours", "builtin = 'getppid'");
  const Judged ran = run();
  const double call = ran.figure("ours/none", "cost");
  for (const auto& [name, calls] : {std::pair{"1", 1}, {"4", 4}, {"1,iterations:500", 1}}) {
    const std::string row = std::string("own,calls,") + name;
    EXPECT_NEAR(ran.figure(row + "/none", "cost") / calls, call, call / 10) << row;
    EXPECT_TRUE(saw_exactly(ran.cell(row + "/perf-stat"), calls));
  }
}

TEST_F(Commands, StepsSurroundACommandWhoseOutputGivesMetrics) {
  scenario("steps", R"(server = ['sh', '-c', 'touch up; exec sleep inf'], ready = ['test', '-e', 'up'], )"
                    R"(setup = ['sh', '-c', 'echo "rate $RATE" > up'], environment = {RATE = 12}, )"
                    R"(command = ['cat', 'up'], metrics.rate = {regex = 'rate (.*)', unit = 'ops/s'})");
  scenario("dirty", "command = ['true'], teardown = ['sh', '-c', 'echo left over; exit 2']");
  scenario("absent", "command = ['no-such-tool'], package = 'some-tools'");
  const Judged ran = run();
  EXPECT_EQ(ran.figure("steps/none", "rate"), 12);
  EXPECT_EQ(ran.cell("steps/none").metrics.at("rate").unit, "ops/virtual-s");
  EXPECT_TRUE(has_status(ran.cell("dirty/none"), Status::error, "exited with status 2\nleft over"));
  EXPECT_TRUE(has_status(ran.cell("absent/none"), Status::unsupported, "package is some-tools"));
}

TEST_F(Commands, PythonBringsItsStandardLibrary) {
  write("answer.py", "import json\nprint(json.dumps({'answers': [6 * 7]}))\n");
  scenario("python",
           "command = ['python3', 'answer.py'], metrics.answer = {pointer = '/answers/0', unit = 'things'}");
  EXPECT_EQ(run().figure("python/none", "answer"), 42);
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
  EXPECT_TRUE(has_status(ran.cell("stuck/none"), Status::fail, "the workload hung"));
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
