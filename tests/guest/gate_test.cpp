// Measuring and judging, end to end.

#include "guest/fixture.h"
#include "model/documents.h"

namespace tracegate {
namespace {

using testing::HasSubstr;

class ShippedSuite : public GuestTest, public testing::WithParamInterface<const char*> {};

TEST_P(ShippedSuite, CountsEveryEventAndLeavesOutIdleTime) {
  const Judged ran = judged({"run", "--kernel", GetParam(), shipped_suite});
  ASSERT_TRUE(exited(ran, 0));
  std::vector<fs::path> files = list_folder(shipped_suite);
  std::erase_if(files, [](const fs::path& file) { return fs::is_directory(file); });
  EXPECT_EQ(ran.result.cells.size(), files.size() * (1 + four_tracers.size()));
  for (const Cell& cell : ran.result.cells) {
    SCOPED_TRACE(cell.path());
    ASSERT_TRUE(has_status(cell, Status::fresh));
    if (cell.is_control()) continue;
    EXPECT_EQ(cell.events.seen, cell.events.expected);
    EXPECT_EQ(cell.events.lost, 0);
    const double overhead = cell.metrics.at(metric::overhead).value;
    if (cell.scenario == "user-call") {
      EXPECT_NEAR(overhead, 0, 0.1);
    } else if (cell.scenario != "fork") {  // whose cost varies by more than a probe's
      EXPECT_GT(overhead, 0);
    }
  }

  const auto cost = [&](const std::string& path) { return ran.figure(path, metric::cost); };
  for (const Strings& rising :
       {Strings{"user-call/none", "getppid/none", "read/none", "open/none", "fork/none"},
        Strings{"read/ebpf", "read/function-graph", "read/kprobe-hist"}}) {
    for (std::size_t i = 1; i < rising.size(); ++i)
      EXPECT_LT(cost(rising[i - 1]), cost(rising[i])) << rising[i];
  }
  const double slept = ran.figure("sleep/none", metric::latency_p50);
  EXPECT_GE(slept, 100'000);
  EXPECT_LT(cost("sleep/none"), slept / 5);
  // Where nothing idles, one instruction is one nanosecond.
  EXPECT_NEAR(cost("read/none"), ran.figure("read/none", metric::latency_p50), 10);
}

INSTANTIATE_TEST_SUITE_P(Debian, ShippedSuite, testing::Values(old_kernel, new_kernel));

using Gate = GuestTest;

TEST_F(Gate, ARerunAgreesEvenWithMoreCarriedIn) {
  scenario("read", "builtin = 'read'",
           all_tracers("syscalls:sys_enter_read", "vfs_read", "events_per_op = 1"));
  write("ballast", std::string(1 << 20, 'x'));
  const Judged first = run({"--jobs", "1"});
  const Judged again = run({"--jobs", "3"});
  const Judged laden = run({"--carry", "ballast"});
  ASSERT_TRUE(exited(first, 0));
  for (const Cell& cell : first.result.cells) {
    const double cost = cell.metrics.at(metric::cost).value;
    EXPECT_NEAR(again.figure(cell.path(), metric::cost), cost, cost / 1000) << cell.path();
    EXPECT_NEAR(laden.figure(cell.path(), metric::cost), cost, cost / 1000) << cell.path();
  }
}

TEST_F(Gate, AKernelRegressionFailsTheControl) {
  scenario("open", "builtin = 'open'", {"type = 'ebpf', attach = 'kprobe/do_sys_openat2'"});
  ASSERT_TRUE(exited(run({"--save-baseline"}), 0, "saved 2 cells"));
  const Judged same = run({"--strict"});
  EXPECT_TRUE(exited(same, 0));
  EXPECT_TRUE(has_status(same.cell("open/none"), Status::pass));

  const Judged slower = run({"--append", "init_on_free=1"});
  EXPECT_TRUE(exited(slower, 1));
  EXPECT_TRUE(has_status(slower.cell("open/none"), Status::fail, "cost grew"));
  EXPECT_TRUE(has_status(slower.cell("open/ebpf"), Status::pass));
  EXPECT_THAT(slower.result.notes, testing::Contains(HasSubstr("init_on_free=1")));

  // The baseline kept its figures by function, and the failure was explained without being asked.
  const FunctionChange& worst = slower.cell("open/none").judgement.explanation.at(0);
  EXPECT_THAT(worst.function, HasSubstr("memset"));
  const Metric& cost = slower.cell("open/none").metrics.at(metric::cost);
  EXPECT_GT(worst.change(),
            (cost.value - slower.cell("open/none").judgement.of(metric::cost).baseline.value()) / 2);
  EXPECT_TRUE(slower.cell("open/ebpf").judgement.explanation.empty());
  EXPECT_THAT(tracegate({"report", "reports/latest"}).output,
              testing::ContainsRegex("changed most:\n +\\+[0-9]+  [_a-z]*memset"));
}

TEST_F(Gate, AgainstAnotherKernelAFewInstructionsShow) {
  scenario("getppid", "builtin = 'getppid'");
  const Judged ran = run({"--append", "pti=on", "--against", new_kernel, "--against-append", "pti=off"});
  EXPECT_TRUE(exited(ran, 1));
  EXPECT_TRUE(has_status(ran.cell("getppid/none"), Status::fail, "cost grew"));
  EXPECT_THAT(ran.cell("getppid/none").judgement.explanation.at(0).function,
              testing::ContainsRegex("SYSCALL|sysret"));
  EXPECT_FALSE(ran.cell("getppid/none").judgement.reference_stacks.empty());
  const KernelRun& reference = ran.result.kernels.at(1);
  EXPECT_TRUE(reference.is_reference);
  EXPECT_THAT(reference.environment.command_line, testing::Not(HasSubstr("pti=on")));
}

TEST_F(Gate, ADearerBpfObjectFailsItsOverheadButNotTheControl) {
  bring("steady.bpf.o");
  bring("bursty.bpf.o");
  fs::rename(folder / "steady.bpf.o", folder / "mine.o");
  scenario("read", "builtin = 'read'", {"type = 'ebpf', object = 'mine.o'"});
  ASSERT_TRUE(exited(run({"--save-baseline"}), 0));
  fs::rename(folder / "bursty.bpf.o", folder / "mine.o");
  const Judged ran = run();
  EXPECT_TRUE(has_status(ran.cell("read/none"), Status::pass));
  EXPECT_TRUE(has_status(ran.cell("read/ebpf"), Status::fail, "overhead grew"));
  EXPECT_THAT(ran.result.notes, testing::Contains(HasSubstr("mine.o")));
}

TEST_F(Gate, OtherSettingsMakeABaselineStaleButOtherRulesDoNot) {
  const auto with = [&](const std::string& first, const std::string& second) {
    scenario("read", "builtin = 'read'",
             {"name = 'a', type = 'perf-stat', " + first, "name = 'b', type = 'perf-stat', " + second});
  };
  with("events = ['cs']", "events = ['cs']");
  ASSERT_TRUE(exited(run({"--save-baseline"}), 0));
  with("events = ['faults']", "events = ['cs'], max_overhead = '50%', gate.tolerance = '2%'");
  const Judged ran = run();
  EXPECT_TRUE(exited(ran, 3));
  EXPECT_TRUE(has_status(ran.cell("read/a"), Status::error, "the baseline is stale"));
  EXPECT_TRUE(has_status(ran.cell("read/a"), Status::error, "--save-baseline"));
  EXPECT_TRUE(has_status(ran.cell("read/b"), Status::pass));
}

TEST_F(Gate, ARunThatJudgesNothingDoesNotPass) {
  scenario("getppid", "builtin = 'getppid'");
  write("baselines/other/instructions/getppid.json",
        read_file(SOURCE_DIR "/tests/model/samples/baseline-1.json"));
  EXPECT_TRUE(exited(run(), 3));
  EXPECT_TRUE(exited(run({"--no-baseline"}), 0));
  EXPECT_TRUE(exited(run({"--no-baseline", "--strict"}), 1));
}

TEST_F(Gate, BudgetsNeedNoBaseline) {
  const std::string counter = "type = 'perf-stat', events = ['syscalls:sys_enter_read'], ";
  scenario("read", "builtin = 'read'",
           {counter + "name = 'tight', max_overhead = '5%'",
            counter + "name = 'loose', max_overhead = ['1ns', '100000 instructions']"});
  const Judged ran = run();
  EXPECT_TRUE(exited(ran, 1));
  EXPECT_TRUE(has_status(ran.cell("read/tight"), Status::fail, "over the budget"));
  EXPECT_TRUE(has_status(ran.cell("read/loose"), Status::pass));
}

TEST_F(Gate, AGatedCounterFailsWhenTheProgramDoesMore) {
  bring("family");
  scenario("calls", "command = ['./script']",
           {"type = 'perf-stat', events = ['syscalls:sys_enter_getppid'], gate.tolerance = '100%', "
            "gate.metrics.'counter.syscalls:sys_enter_getppid' = '5%'"});
  write_program("script", "#!/bin/sh\nexec ./family 0 20\n");
  ASSERT_TRUE(exited(run({"--save-baseline"}), 0));
  write_program("script", "#!/bin/sh\nexec ./family 0 25\n");
  EXPECT_TRUE(has_status(run().cell("calls/perf-stat"), Status::fail, "sys_enter_getppid grew by 5 "));
}

TEST_F(Gate, WrongCountsAndLostEventsFailAndAreNotSavedUnlessAllowed) {
  bring("family");
  const std::string graph =
      "type = 'function-graph', roots = ['__x64_sys_getppid'], buffer_kb = 100, events_per_op = 1";
  const std::string hist =
      "type = 'kprobe-hist', function = 'schedule_tail', threads = 128, events_per_op = 1";
  scenario("calls", "command = ['./family', '0', '2000'], operations = 2000",
           {"name = 'wrong', type = 'perf-stat', events = ['syscalls:sys_enter_getppid'], events_per_op = 2",
            "name = 'silent', type = 'ebpf', attach = 'kprobe/vfs_rename'", "name = 'lossy', " + graph,
            "name = 'allowed', max_lost = '100%', " + graph});
  // Each child takes a row of the histogram's table.
  scenario("fork", "command = ['./family', '39', '0'], operations = 40",
           {"name = 'lossy', " + hist, "name = 'allowed', max_lost = '100%', " + hist});
  const Judged ran = run({"--save-baseline"});
  EXPECT_TRUE(exited(ran, 1, "not saved"));
  EXPECT_TRUE(has_status(ran.cell("calls/wrong"), Status::fail, "expected"));
  EXPECT_TRUE(has_status(ran.cell("calls/silent"), Status::fail, "saw no event"));
  for (const std::string name : {"calls", "fork"}) {
    EXPECT_TRUE(has_status(ran.cell(name + "/lossy"), Status::fail, "none may be lost"));
    const Cell& allowed = ran.cell(name + "/allowed");
    EXPECT_TRUE(has_status(allowed, Status::fresh));
    EXPECT_GT(allowed.events.lost, 0);
    EXPECT_EQ(allowed.events.seen + allowed.events.lost, allowed.events.expected);

    const fs::path file = folder / "baselines" / allowed.kernel / "instructions" / (name + ".json");
    Strings saved;
    for (const BaselineCell& cell : baseline_from_json(read_file(file), name).cells)
      saved.push_back(cell.tracer);
    EXPECT_THAT(saved, testing::UnorderedElementsAre("none", "allowed"));
  }
}

TEST_F(Gate, AGuestsWallTimeIsLabelledAsEmulated) {
  scenario("read", "builtin = 'read'", {"type = 'perf-stat', events = ['syscalls:sys_enter_read']"});
  const Judged ran = run({"--clock", "wall", "--time-budget", "0"});
  ASSERT_TRUE(exited(ran, 0));
  EXPECT_TRUE(ran.result.kernels.at(0).has_emulated_time());
  const Cell& traced = ran.cell("read/perf-stat");
  EXPECT_TRUE(saw_exactly(traced, 1));
  EXPECT_EQ(traced.metrics.at(metric::overhead).unit, "ns/op");
  EXPECT_EQ(traced.samples.control_cost.size(), traced.samples.cost.size());
  for (const char* format : {"text", "markdown"}) {
    EXPECT_THAT(tracegate({"report", "reports/latest", "--format", format}).output, HasSubstr("emulated"));
  }
}

}  // namespace
}  // namespace tracegate
