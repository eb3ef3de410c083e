// How one cell gets its status: counts, budgets and gates.

#include <gmock/gmock.h>

#include "judge/fixture.h"
#include "judge/judge.h"
#include "judge/statistics/statistics.h"
#include "model/documents.h"
#include "model/names.h"
#include "support/results.h"

namespace tracegate {
namespace {

using made_up::add_counter;
using made_up::figure;

TEST(MeanInterval, FollowsStudentsT) {
  const Interval interval = mean_interval(std::vector<double>{1, 2, 3, 4, 5});
  EXPECT_EQ(interval.value, 3);
  EXPECT_NEAR(interval.low, 1.036757, 1e-6);
  EXPECT_NEAR(interval.high, 4.963243, 1e-6);
}

TEST(MeanInterval, HasNoWidthForOneSampleAndRefusesNone) {
  const Interval interval = mean_interval(std::vector<double>{7});
  EXPECT_EQ(interval.low, 7);
  EXPECT_EQ(interval.high, 7);
  EXPECT_THROW(mean_interval({}), Error);
}

std::string problem_with(const Events& events, const Rules& rules = {}, bool counts = false) {
  Cell cell = made_up::result().cells[1];
  cell.events = events;
  cell.rules = rules;
  if (counts) add_counter(cell, "page-faults", 0);
  return count_problem(cell).value_or("fine");
}

TEST(Counts, MustEqualWhatIsExpected) {
  EXPECT_EQ(problem_with({100, 100}), "fine");
  EXPECT_EQ(problem_with({99, 100}), "saw 99 events, expected 100");
  EXPECT_EQ(problem_with({1, 0}), "saw 1 event, expected 0");
  EXPECT_EQ(problem_with({129, 100}, {.events_tolerance = 0.29}), "fine");
  EXPECT_EQ(problem_with({71, 100}, {.events_tolerance = 0.29}), "fine");
  EXPECT_EQ(problem_with({130, 100}, {.events_tolerance = 0.29}), "saw 130 events, expected 100 within 29%");
}

TEST(Counts, LossFailsUnlessAllowed) {
  EXPECT_EQ(problem_with({99, 100, 1}), "lost 1 of 100 events, 1%; none may be lost");
  EXPECT_EQ(problem_with({99, 100, 1}, {.max_lost = 0.01}), "fine");
  EXPECT_EQ(problem_with({98, {}, 2}, {.max_lost = 0.01}), "lost 2 of 100 events, 2%; 1% may be lost");
}

TEST(Counts, AllowedLossExplainsOnlyItsOwnShortfall) {
  EXPECT_EQ(problem_with({90, 100, 20}, {.max_lost = 0.5}), "fine");
  EXPECT_EQ(problem_with({90, 100, 5}, {.max_lost = 0.5}), "saw 90 events and lost 5, expected 100");
  EXPECT_EQ(problem_with({101, 100, 5}, {.max_lost = 0.5}), "saw 101 events and lost 5, expected 100");
}

TEST(Counts, SilenceFailsUnlessExpectedOrCounting) {
  EXPECT_EQ(problem_with({}), "saw no event; if none is expected, set events_per_op = 0");
  EXPECT_EQ(problem_with({0, 100, 100}, {.max_lost = 1}), "saw no event, expected 100");
  EXPECT_EQ(problem_with({0, 0}), "fine");
  EXPECT_EQ(problem_with({}, {}, true), "fine");
  EXPECT_EQ(problem_with({0, 100}, {}, true), "saw 0 events, expected 100");
  EXPECT_EQ(count_problem(made_up::result().cells[0]), std::nullopt);
}

// The control costs 1,000 and the traced cell 2,000, before and now, until a test says otherwise.

TEST_F(Judging, TheControlGatesCostAndMedianLatency) {
  set(control(), "cost", 1010);
  set(control(), "latency_p99", 5000);
  EXPECT_EQ(judged(control()), "pass");
  set(control(), "cost", 1011);
  set(control(), "latency_p50", 1020);
  EXPECT_EQ(judged(control()),
            "fail: cost grew by 11 instructions, 1.1%; tolerance 1%\n"
            "latency_p50 grew by 20 virtual-ns, 2%; tolerance 1%");
  EXPECT_EQ(now.verdict, Verdict::fail);
}

TEST_F(Judging, OverheadIsHeldToAShareOfTheBaselinesCost) {
  before = made_up::result(made_up::guest("k"), 667, 5671);
  now = made_up::result(made_up::guest("k"), 652, 5741);
  EXPECT_EQ(judged(traced()), "fail: overhead grew by 85 instructions, 1.7%; tolerance 1% of cost");
  const MetricChange overhead = traced().judgement.of("overhead");
  EXPECT_EQ(overhead.baseline, 5004.0);
  EXPECT_EQ(overhead.change, 85.0 / 5004);
  EXPECT_NEAR(overhead.tolerance.value_or(0), 56.71 / 5004, 1e-9);
  EXPECT_EQ(traced().judgement.of("cost").change, 70.0 / 5671);
  EXPECT_EQ(traced().judgement.of("cost").tolerance, std::nullopt);
}

TEST_F(Judging, AKernelRegressionShowsOnlyOnTheControl) {
  now = made_up::result(made_up::guest("k"), 1500, 2500);
  EXPECT_EQ(judged(traced()), "pass");
  EXPECT_EQ(control().judgement.status, Status::fail);
}

TEST_F(Judging, TolerancesCanBeSetForTheCellAndForEachMetric) {
  set(traced(), "overhead", 1060);
  traced().rules.gate.tolerance = 0.03;
  EXPECT_EQ(judged(traced()), "pass");
  traced().rules.gate.metrics = {{"overhead", 0.02}};
  EXPECT_EQ(judged(traced()), "fail: overhead grew by 60 instructions, 6%; tolerance 2%");
  set(traced(), "slowdown", 2.5);
  traced().rules.gate.metrics = {{"slowdown", 0.1}};
  EXPECT_EQ(judged(traced()), "fail: slowdown grew by 0.5x, 25%; tolerance 10%");
}

TEST_F(Judging, AnImprovementPassesAndIsPointedOutUnlessSomethingIsWrong) {
  set(control(), "cost", 990);
  EXPECT_EQ(judged(control()), "pass");
  EXPECT_FALSE(control().judgement.improved);
  set(control(), "cost", 900);
  EXPECT_EQ(judged(control()), "pass: cost fell by 100 instructions, 10%; tolerance 1%");
  EXPECT_TRUE(control().judgement.improved);
  set(control(), "latency_p50", 1100);
  EXPECT_EQ(judged(control()), "fail: latency_p50 grew by 100 virtual-ns, 10%; tolerance 1%");
  EXPECT_FALSE(control().judgement.improved);
}

TEST_F(Judging, AMetricThatIsBetterWhenHigherFailsWhenItFalls) {
  before.cells[0].metrics["rate"] = {100, 100, 100, "ops/s", true};
  control().rules.gate.metrics["rate"] = 0.05;
  control().metrics["rate"] = {90, 90, 90, "ops/s", true};
  EXPECT_EQ(judged(control()), "fail: rate fell by 10 ops/s, 10%; tolerance 5%");
  control().metrics["rate"] = {110, 110, 110, "ops/s", true};
  EXPECT_EQ(judged(control()), "pass: rate grew by 10 ops/s, 10%; tolerance 5%");
  EXPECT_TRUE(control().judgement.improved);
}

TEST_F(Judging, ACheapCellThatLostEventsIsNoImprovement) {
  set(traced(), "overhead", 500);
  traced().events = {5000, 10'000, 5000};
  EXPECT_EQ(judged(traced()), "fail: lost 5,000 of 10,000 events, 50%; none may be lost");
  EXPECT_FALSE(traced().judgement.improved);
}

TEST_F(Judging, TheInstructionClockIgnoresIntervals) {
  set(control(), "cost", 1005, 500);
  EXPECT_EQ(judged(control()), "pass");
  set(control(), "cost", 1020, 500);
  EXPECT_EQ(judged(control()), "fail: cost grew by 20 instructions, 2%; tolerance 1%");
}

void estimate(Cell& cell, const std::string& name, double value, double error) {
  cell.speed = Speed{1, 1};
  cell.metrics[name] = figure(value, "ns/op", 2 * error);
  cell.metrics[name].estimate = {value, error, 100};
}

TEST_F(Judging, TheWallClockUsesTheErrorsOfBothSides) {
  use(made_up::host());
  estimate(before.cells[0], "cost", 1000, 5);
  estimate(control(), "cost", 1015, 5);
  EXPECT_EQ(judged(control()), "pass");
  estimate(control(), "cost", 1065, 5);
  EXPECT_THAT(judged(control()), testing::StartsWith("inconclusive: cost changed by between +3."));
  EXPECT_EQ(now.verdict, Verdict::pass);
  estimate(control(), "cost", 1100, 5);
  EXPECT_EQ(judged(control()), "fail: cost grew by 100 ns, 10%; tolerance 5%");
  estimate(before.cells[0], "cost", 1000, 30);
  EXPECT_THAT(judged(control()), testing::StartsWith("inconclusive"));
}

TEST_F(Judging, ACounterMayGrowFromZeroOnlyByAFloor) {
  add_counter(before.cells[1], "faults", 0);
  add_counter(traced(), "faults", 0.01);
  traced().rules.gate.metrics = {{"counter.faults", 0.05}};
  EXPECT_EQ(judged(traced()), "pass");
  EXPECT_EQ(traced().judgement.of("counter.faults").change, std::nullopt);
  set(traced(), "counter.faults", 0.02);
  EXPECT_EQ(judged(traced()), "fail: counter.faults grew by 0.02 events/op from 0; tolerance 0.01 events/op");
}

TEST_F(Judging, AGatedMetricThatIsMissingIsAnError) {
  add_counter(traced(), "cycles", 0, CounterState::not_supported);
  add_counter(traced(), "faults", 1);
  traced().rules.gate.metrics = {{"consumer_cost", 0.1}, {"counter.cycles", 0.1}, {"counter.faults", 0.1}};
  EXPECT_EQ(judged(traced()),
            "error: consumer_cost is gated, but is not reported\n"
            "counter.cycles is gated, but is not supported\n"
            "counter.faults is gated, but is not in the baseline; save that again");
}

TEST_F(Judging, ACounterThatIsGoneFailsThoughNotGated) {
  add_counter(before.cells[1], "cycles", 3000);
  add_counter(traced(), "cycles", 0, CounterState::not_supported);
  EXPECT_EQ(judged(traced()), "fail: counter.cycles is in the baseline, but is now not supported");
}

TEST_F(Judging, BudgetsNeedNoBaseline) {
  before = {};
  EXPECT_EQ(judged(traced()), "new: no baseline and no budget");
  traced().rules.max_overhead = {.nanoseconds = 1};
  EXPECT_EQ(judged(traced()), "new: no baseline and no budget");
  traced().rules.max_overhead = {.share = 1, .nanoseconds = 1, .instructions = 1000};
  EXPECT_EQ(judged(traced()), "pass");
  traced().rules.max_overhead = {.share = 0.25, .instructions = 999};
  EXPECT_EQ(judged(traced()),
            "fail: overhead is 1,000 instructions, over the budget of 250 (25% of the control's cost)\n"
            "overhead is 1,000 instructions, over the budget of 999 instructions");
}

TEST_F(Judging, WallClockBudgetsUseTheInterval) {
  use(made_up::host());
  before = {};
  estimate(traced(), "cost", 2000, 0);
  estimate(traced(), "overhead", 1000, 5);
  traced().rules.max_overhead = {.nanoseconds = 1060, .instructions = 1};
  EXPECT_EQ(judged(traced()), "pass");
  traced().rules.max_overhead.nanoseconds = 990;
  EXPECT_THAT(judged(traced()), testing::StartsWith("inconclusive: overhead is between 9"));
  traced().rules.max_overhead.nanoseconds = 900;
  EXPECT_EQ(judged(traced()), "fail: overhead is 1,000 ns, over the budget of 900 ns");
}

TEST_F(Judging, OutcomesBecomeStatuses) {
  made_up::set_unmeasured(traced(), Outcome::crashed, "panic\nconsole");
  EXPECT_EQ(judged(traced()), "fail: panic\nconsole");
  made_up::set_unmeasured(traced(), Outcome::error, "no start");
  EXPECT_EQ(judged(traced()), "error: no start");
  made_up::set_unmeasured(traced(), Outcome::unsupported, "no BTF");
  EXPECT_EQ(judged(traced()), "fail: in the baseline, but now unsupported: no BTF");
  traced().kernel_lacks = false;
  EXPECT_EQ(judged(traced()), "error: in the baseline, but cannot be measured here: no BTF");
  before.cells.pop_back();
  EXPECT_EQ(judged(traced()), "unsupported: no BTF");
}

TEST_F(Judging, ATracedCellNeedsItsControl) {
  traced().metrics.erase("overhead");
  EXPECT_EQ(judged(traced()), "error: no overhead, since the control was not measured");
}

TEST_F(Judging, JudgingAgainForgetsTheEarlierJudgement) {
  set(control(), "cost", 900);
  Result untouched = now;
  now.kernels[0].environment.release = untouched.kernels[0].environment.release = "6.13";
  judged(control());
  judge(now, {}, false);
  judge(untouched, {}, false);
  EXPECT_EQ(result_to_json(now), result_to_json(untouched));
}

TEST_F(Judging, DigitsThatAFileDropsDoNotChangeTheVerdict) {
  control().rules.gate.tolerance = 0;
  set(control(), "cost", 1000.000004);
  before = result_from_json(result_to_json(now), "stored");
  EXPECT_EQ(judged(control()), "pass");
}

}  // namespace
}  // namespace tracegate
