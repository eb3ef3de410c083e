// Regressions that are easy to miss: each must fail, or at least not pass.

#include "guest/fixture.h"
#include "model/documents.h"

namespace tracegate {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class FalsePasses : public GuestTest {
 protected:
  // Writes tunable.bpf.o as agent.o. `event` has four letters.
  void build_agent(unsigned steps, const std::string& event = "fork") const {
    std::string object = read_file(PROGRAMS_DIR "/tunable.bpf.o");
    for (const auto& [old, edited] :
         {std::pair<std::string, std::string>{"steps=0000", fmt::format("steps={:04}", steps)},
          {"sched_process_fork", "sched_process_" + event}}) {
      for (std::size_t at = 0; (at = object.find(old, at)) != std::string::npos; at += old.size())
        object.replace(at, old.size(), edited);
    }
    write("agent.o", object);
  }

  void save() const { ASSERT_TRUE(exited(run({"--save-baseline"}), 0)); }
  std::string report() const { return tracegate({"report", "reports/latest"}).output; }
};

TEST_F(FalsePasses, AnObjectsBuffersAreDrainedAndWhatDoesNotFitIsLost) {
  Strings tracers;
  for (const std::string name : {"ring", "roomy_ring", "tight_ring", "perf_output"}) {
    bring((name + ".bpf.o").c_str());
    tracers.push_back(fmt::format("name = '{0}', type = 'ebpf', object = '{0}.bpf.o'", name));
  }
  scenario("builtin", "builtin = 'getppid'", tracers);
  // One run sends five times what the ring holds.
  bring("family");
  scenario("command", "command = ['./family', '0', '5000'], operations = 5000", {tracers[0], tracers[1]});
  const Judged ran = run();
  for (const std::string name : {"builtin", "command"}) {
    const Cell& cell = ran.cell(name + "/ring");
    EXPECT_TRUE(has_status(cell, Status::fresh));
    EXPECT_TRUE(saw_exactly(cell, 1));
    const double truth = ran.figure(name + "/roomy_ring", metric::overhead);
    EXPECT_NEAR(cell.metrics.at(metric::overhead).value, truth, truth / 100) << name;
  }
  const Cell& tight = ran.cell("builtin/tight_ring");
  EXPECT_TRUE(has_status(tight, Status::fail, "none may be lost"));
  EXPECT_EQ(tight.events.lost, 5 * tight.operations);
  EXPECT_TRUE(saw_exactly(ran.cell("builtin/perf_output"), 1));
  EXPECT_LT(ran.figure("builtin/perf_output", metric::overhead), 20'000);
}

TEST_F(FalsePasses, AnOverheadsOwnGrowthFailsHoweverHeavyTheWorkload) {
  const std::string agent = "type = 'ebpf', object = 'agent.o'";
  scenario("pipeline", "command = ['sh', '-c', 'ls / | sort | wc -l']", {agent});
  scenario("fork", "builtin = 'fork'",
           {agent + ", name = 'tight', gate.metrics.overhead = '10%'",
            agent + ", name = 'loose', gate.metrics.overhead = '50%'"});
  build_agent(10);
  save();
  build_agent(22);
  const Judged ran = run();
  for (const char* path : {"pipeline/ebpf", "fork/tight"}) {
    EXPECT_TRUE(has_status(ran.cell(path), Status::fail, "tracer_cost grew"));
    const MetricChange overhead = ran.cell(path).judgement.of(metric::overhead);
    EXPECT_THAT(overhead.change.value_or(0), testing::AllOf(testing::Gt(0.1), testing::Lt(0.5))) << path;
    EXPECT_NEAR(ran.cell(path).metrics.at(metric::overhead).value,
                overhead.baseline.value_or(0) * (1 + overhead.change.value_or(0)), 1)
        << path;
  }
  EXPECT_TRUE(has_status(ran.cell("fork/loose"), Status::pass));
  EXPECT_THAT(report(), ContainsRegex(R"(tight .* \+[1-4][0-9]\.[0-9]% +FAIL)"));
}

TEST_F(FalsePasses, AHookThatMovesIsNoImprovement) {
  bring("family");
  scenario("forks", "command = ['./family', '50', '0'], operations = 50",
           {"type = 'ebpf', object = 'agent.o'"});
  build_agent(1000);
  save();
  build_agent(1000, "exec");
  const Judged ran = run();
  EXPECT_TRUE(exited(ran, 1));
  EXPECT_TRUE(has_status(ran.cell("forks/ebpf"), Status::fail, "events_per_op fell by 1 events/op, 98%"));
}

TEST_F(FalsePasses, AKernelsReportFailsTheCellIsQuotedAndIsNotSaved) {
  // The detector of hung tasks reports a write to a file system that stays frozen for too long.
  write_program("stall", R"(#!/bin/sh
echo 1 > /proc/sys/kernel/hung_task_timeout_secs
fsfreeze -f "$TMPDIR"; touch "$TMPDIR/file" & sleep 4; fsfreeze -u "$TMPDIR"; wait
)");
  scenario("stalls", "command = ['true'], setup = ['./stall'], filesystem = 'ext4'");
  write_program("warn",
                "#!/bin/sh\necho 'WARNING: CPU: 0 PID: 1 at fs/open.c:9 do_open+0x1/0x9' > /dev/kmsg\n");
  scenario("warns", "command = ['./warn']");
  scenario("quiet", "command = ['true']");
  const Judged ran = run({"--save-baseline"});
  EXPECT_TRUE(exited(ran, 1, "saved 1 cell"));
  EXPECT_TRUE(has_status(ran.cell("stalls/none"), Status::fail, "blocked for more than"));
  EXPECT_TRUE(has_status(ran.cell("stalls/none"), Status::fail, "Call Trace:"));
  EXPECT_TRUE(has_status(ran.cell("warns/none"), Status::fail, "at fs/open.c:9 do_open"));

  // It is not new if the reference kernel has it too, and then there is nothing to compare with.
  const Judged both = judged({"run", "warns.toml", "--kernel", new_kernel, "--against", new_kernel});
  EXPECT_TRUE(exited(both, 3));
  EXPECT_TRUE(has_status(both.cell("warns/none"), Status::error, "on the reference kernel"));
}

TEST_F(FalsePasses, ATracerThatAddsOnlyWaitingFails) {
  scenario(
      "sleep", "builtin = 'sleep'",
      {"type = 'command', command = ['./tool', '{pid}'], ready = 'ready', seen = 'event', events_per_op = 0, "
       "max_round = 200"});
  const auto set_slack = [&](int nanoseconds) {
    write_program("tool", fmt::format("#!/bin/sh\necho {} > /proc/$1/timerslack_ns\ntrap 'exit 0' INT\n"
                                      "echo ready\nsleep 1000000 & wait\n",
                                      nanoseconds));
  };
  set_slack(50'000);
  save();
  set_slack(250'000);
  const Judged ran = run();
  EXPECT_TRUE(has_status(ran.cell("sleep/none"), Status::pass));
  EXPECT_TRUE(has_status(ran.cell("sleep/command"), Status::fail, "latency_overhead grew"));
  EXPECT_NEAR(ran.figure("sleep/command", metric::latency_overhead), 200'000, 1000);
}

TEST_F(FalsePasses, ADeclaredMetricIsGatedAndShown) {
  scenario("rate",
           "command = ['cat', 'rate'], files = ['rate'], "
           "metrics.speed = {regex = '(\\d+)', unit = 'ops/s', higher_is_better = true}");
  write("rate", "2000\n");
  save();
  write("rate", "1100\n");
  const Judged ran = run();
  EXPECT_TRUE(exited(ran, 1));
  EXPECT_TRUE(has_status(ran.cell("rate/none"), Status::fail, "speed fell by 900 ops/virtual-s, 45%"));
  EXPECT_THAT(report(), HasSubstr("1,100 ops/virtual-s (-45.0%)"));
}

TEST_F(FalsePasses, WhatWasNotComparedIsIncomplete) {
  const std::string counter =
      "workload.builtin = 'getppid'\n[[tracer]]\ntype = 'perf-stat'\nevents = ['cs']\n";
  write("calls.toml", counter);
  save();
  const Judged two = run({"--kernel", std::string("other=") + new_kernel});
  EXPECT_TRUE(exited(two, 3));
  EXPECT_EQ(two.result.reason, "no baseline applies to these cells of other/instructions");

  const Ran below =
      shell(fmt::format(R"(mkdir below && cd below && "$0" run ../calls.toml --kernel {})", new_kernel));
  EXPECT_TRUE(exited(below, 3));
  EXPECT_THAT(below.output, HasSubstr("give --baseline ../baselines"));

  write("calls.toml", counter + "gate.metrics.kernel_memory = '50%'\n");
  const Judged ungated = run();
  EXPECT_TRUE(exited(ungated, 3));
  EXPECT_TRUE(
      has_status(ungated.cell("calls/perf-stat"), Status::error, "kernel_memory is gated, but is not in"));
}

TEST_F(FalsePasses, AGatedMetricThatVanishesIsIncomplete) {
  bring("family");
  scenario(
      "calls", "command = ['./script']",
      {"type = 'kprobe-hist', function = '__x64_sys_getppid', events_per_op = 1, events_tolerance = '100%', "
       "gate.metrics.function_latency_p50 = '5%'"});
  write_program("script", "#!/bin/sh\nexec ./family 0 1\n");
  save();
  Result result = result_from_json(read_file(folder / "reports/latest/result.json"), "the result");
  ASSERT_EQ(result.cells.at(1).metrics.erase(metric::function_latency_p50), 1);
  write("new.json", result_to_json(result));
  const Judged ran = judged({"compare", "reports/latest", "new.json"});
  EXPECT_TRUE(exited(ran, 3));
  EXPECT_TRUE(has_status(ran.cell("calls/kprobe-hist"), Status::error, "is gated, but is not reported"));
}

TEST_F(FalsePasses, SavingKeepsWhatOnlyThisMachineLacksAndShowsWhatChanged) {
  bring("family");
  fs::create_directory(folder / "bin");
  write_program("bin/tool", "#!/bin/sh\ntrap 'echo event; exit 0' INT\necho ready\nsleep 1000000 & wait\n");
  scenario("calls", "command = ['./script']",
           {"type = 'command', command = ['tool'], ready = 'ready', seen = 'event', events_per_op = 0"});
  write_program("script", "#!/bin/sh\nexec ./family 0 1000\n");
  variables.push_back("PATH=/usr/bin:/bin:" + (folder / "bin").string());
  save();

  variables.pop_back();
  write_program("script", "#!/bin/sh\nexec ./family 0 2000\n");
  const Judged saved = run({"--save-baseline"});
  EXPECT_TRUE(exited(saved, 0, "the stored cell is kept"));
  EXPECT_TRUE(saved.cell("calls/none").judgement.differs);
  EXPECT_THAT(report(), ContainsRegex("none .*% +changed"));
  EXPECT_THAT(report(), HasSubstr("cost grew by"));

  const Judged later = run();
  EXPECT_TRUE(exited(later, 3));
  EXPECT_TRUE(
      has_status(later.cell("calls/command"), Status::error, "in the baseline, but cannot be measured here"));
}

}  // namespace
}  // namespace tracegate
