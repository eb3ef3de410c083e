#include "judge/fixture.h"
#include "judge/pricing.h"
#include "model/documents.h"

namespace tracegate {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// The control costs 1,000 instructions and 600 cycles. The tracer adds 1,000 and 500.
class GatingCycles : public Judging {
 protected:
  GatingCycles() {
    before.machine = {
        "made-up", 2, {{"instructions", 0.5}, {"system_calls", 100}, {"locked_operations", 20}}};
    for (Cell& cell : before.cells) cell.cpu_events = {.cost = {{{"system_calls", 1}}}};
    before.cells[1].cpu_events->overhead.emplace();
    price_cells(before);
    now = before;
  }

  static void add_locks(Cell& cell, const std::string& function, double count) {
    CpuEvents& events = cell.cpu_events.value();
    events.cost.counts["locked_operations"] += count;
    if (events.overhead) events.overhead->counts["locked_operations"] += count;
    events.functions["locked_operations"][function] += count;
  }
};

TEST_F(GatingCycles, AFailureNamesTheEventAndTheFunction) {
  EXPECT_EQ(judged(control()), "pass");
  add_locks(control(), "vfs_write", 1);
  EXPECT_EQ(judged(control()),
            "fail: cycles grew by 20 estimated cycles, 3.33%; tolerance 1%\n"
            "+1 locked operation in vfs_write: about +20 cycles");
  add_locks(traced(), "a", 2);
  add_locks(traced(), "b", 1);
  EXPECT_EQ(judged(traced()),
            "fail: cycles_overhead grew by 60 estimated cycles, 12%; tolerance 1% of cycles\n"
            "+3 locked operations (+2 in a, +1 in b): about +60 cycles");
}

TEST_F(GatingCycles, BranchesAreNamedOnlyWhereMoreInstructionsDoNotExplainThem) {
  now.machine.value().prices["branches"] = 0.5;
  control().cpu_events->cost.counts["branches"] = 40;
  EXPECT_THAT(judged(control()), testing::EndsWith("\n+40 conditional branches: about +20 cycles"));
  set(control(), metric::cost, 1200);
  EXPECT_THAT(judged(control()),
              testing::AllOf(HasSubstr("cycles grew"), testing::Not(HasSubstr("branches"))));
}

TEST_F(GatingCycles, FewerInstructionsButMoreCyclesIsNoImprovement) {
  set(control(), metric::cost, 970);
  set(control(), metric::latency_p50, 970);
  judged(control());
  EXPECT_TRUE(control().judgement.improved);
  add_locks(control(), "fput", 1);
  EXPECT_EQ(judged(control()), "pass");
  EXPECT_FALSE(control().judgement.improved);
}

TEST_F(GatingCycles, OtherPricesRaiseNoAlarm) {
  now.machine.value().prices["system_calls"] = 900;
  EXPECT_EQ(judged(control()), "pass");
  EXPECT_EQ(control().judgement.of(metric::cycles).baseline, 1400);
}

TEST_F(GatingCycles, AToleranceForInstructionsOrTimeHoldsForCyclesUnlessTheyHaveTheirOwn) {
  add_locks(control(), "a", 1);
  add_locks(traced(), "a", 5);
  control().rules.gate.metrics = {{metric::cost, 0.05}};
  traced().rules.gate.metrics = {{metric::overhead, 0.5}};
  EXPECT_EQ(judged(control()), "pass");
  EXPECT_EQ(judged(traced()), "pass");
  control().rules.gate.metrics[metric::estimated_time] = 0.02;
  traced().rules.gate.metrics[metric::cycles_overhead] = 0.1;
  EXPECT_THAT(judged(control()), StartsWith("fail: cycles grew"));
  EXPECT_THAT(judged(traced()), StartsWith("fail: cycles_overhead grew"));
}

TEST_F(GatingCycles, CountsThatVaryBetweenRoundsDoNotFail) {
  add_locks(control(), "a", 1);
  control().metrics[metric::cost].noise = {0, 4};
  control().cpu_events->cost.errors["locked_operations"] = 0.5;
  EXPECT_THAT(judged(control()), StartsWith("inconclusive: cycles changed by between"));
}

TEST_F(GatingCycles, ABaselineWithoutEventsSaysHowToRenewIt) {
  before = made_up::result();
  EXPECT_THAT(judged(control()),
              HasSubstr("inconclusive: cycles cannot be judged: the baseline has no counts"));
}

TEST_F(GatingCycles, OurOwnProgramsEventsAreNoFaultOfTheKernel) {
  before.cells[0].metrics[metric::user_cost] = control().metrics[metric::user_cost] = {.value = 10};
  add_locks(control(), "read [libc.so.6]", 1);
  control().cpu_events->in_user_space["locked_operations"] = 1;
  EXPECT_EQ(judged(control()), "pass");
}

// glibc 2.41 has two more frames around read() than 2.36.
TEST_F(GatingCycles, MispredictedReturnsInUserSpaceAreTheKernelsUnlessLibcHasOtherFrames) {
  now.machine.value().prices["mispredicted_returns"] = 20;
  before.cells[0].metrics[metric::user_cost] = control().metrics[metric::user_cost] = {.value = 10};
  for (const auto& [cell, count] : {std::pair(&control(), 2), std::pair(&traced(), 6)})
    cell->cpu_events->cost.counts["mispredicted_returns"] =
        cell->cpu_events->in_user_space["mispredicted_returns"] = count;
  EventRates& overhead = traced().cpu_events->overhead->counts;
  overhead["mispredicted_returns"] = 4;
  EXPECT_THAT(judged(control()), StartsWith("fail: cycles grew by 40 "));
  EXPECT_THAT(judged(traced()), StartsWith("fail: cycles_overhead grew by 80 "));

  control().cpu_events->in_user_space["user_returns"] = 2;
  EXPECT_EQ(judged(control()), "pass");
  EXPECT_EQ(judged(traced()), "pass");

  // One more, in the kernel.
  ++overhead["mispredicted_returns"];
  EXPECT_THAT(judged(traced()), StartsWith("fail: cycles_overhead grew by 20 "));
}

TEST_F(GatingCycles, AScenariosOwnMetricOfThatNameIsLeftAlone) {
  for (Result* side : {&before, &now}) {
    for (Cell& cell : side->cells) {
      cell.cpu_events.reset();
      cell.setup["workload.metrics.cycles"] = "regex";
      std::erase_if(cell.metrics, [](const auto& entry) { return is_estimate(entry.first); });
      cell.metrics[metric::cycles] = made_up::figure(7, "");
    }
  }
  EXPECT_EQ(judged(traced()), "pass");
  set(traced(), metric::cycles, 8);
  EXPECT_THAT(judged(traced()), StartsWith("fail: cycles grew by 1"));
}

TEST_F(GatingCycles, AStoredResultAndItsBaselineArePricedAnewAlike) {
  add_locks(control(), "a", 1);
  judged(control());
  Result stored = result_from_json(result_to_json(now), "stored");
  MachineProfile other{"other", 4, {{"instructions", 1}, {"locked_operations", 50}}};
  other.calibration.emplace();
  stored.rate = 200'000;
  price_anew(stored, other);
  const Cell& cell = stored.cells[0];
  EXPECT_EQ(cell.metrics.at(metric::cycles).value, 1050);
  EXPECT_EQ(cell.judgement.of(metric::cycles).baseline, 1000);
  EXPECT_NEAR(cell.judgement.of(metric::cycles).change.value(), 0.05, 1e-9);
  EXPECT_EQ(cell.metrics.at(metric::estimated_time).value, 262.5);
  EXPECT_EQ(stored.cells[1].cpu_share, 250 * 200'000 / 1e9);
  EXPECT_EQ(stored.judged_on, "made-up");
}

TEST_F(GatingCycles, OnlyACalibratedProfileForThisGuestsCpuGivesATime) {
  const auto has_time = [&] {
    price_cells(now);
    return control().metrics.contains(metric::estimated_time);
  };
  EXPECT_FALSE(has_time());
  now.machine.value().calibration.emplace();
  EXPECT_TRUE(has_time());
  now.machine.value().guest = {"GenuineIntel", 6, 85, 4};
  EXPECT_FALSE(has_time());
}

TEST_F(GatingCycles, TheRoundsOfAStringInstructionCostTheirBytes) {
  now.machine.value().prices["string_bytes"] = 0.125;
  control().cpu_events->cost.counts = {{"string_rounds", 512}, {"string_bytes", 4096}};
  price_cells(now);
  EXPECT_EQ(control().metrics.at(metric::cycles).value, (1000 - 512) * 0.5 + 512);
}

}  // namespace
}  // namespace tracegate
