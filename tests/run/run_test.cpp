#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <latch>

#include "base/hash.h"
#include "judge/judge.h"
#include "run/cell.h"
#include "run/jobs.h"
#include "run/matrix.h"
#include "run/overhead.h"

namespace tracegate {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

Measurement measured(const std::vector<double>& cost, const Observation& observation = {}) {
  return {.operations = 1000,
          .cost = cost,
          .latency_p50 = {90},
          .latency_p99 = {120},
          .observation = observation};
}

Cell recorded(const Measurement& measurement, Clock clock = Clock::instructions, const Rules& rules = {}) {
  Cell cell{.tracer = "traced", .rules = rules};
  record_reply(cell, clock, {.outcome = Outcome::measured, .measurement = measurement});
  return cell;
}

TEST(RecordReply, CostIsTheMeanOfTheRoundsInTheClocksUnit) {
  const Cell cell = recorded(measured({100, 100, 400}));
  EXPECT_EQ(cell.metrics.at(metric::cost).value, 200);
  EXPECT_EQ(cell.metrics.at(metric::cost).unit, "instructions/op");
  EXPECT_EQ(cell.metrics.at(metric::latency_p99).value, 120);
  EXPECT_EQ(cell.metrics.at(metric::latency_p99).unit, "virtual-ns");
  EXPECT_EQ(recorded(measured({100}), Clock::wall).metrics.at(metric::cost).unit, "ns/op");
}

TEST(RecordReply, PairedRoundsCancelADriftInTheOverhead) {
  Measurement paired = measured({150, 250, 350});
  paired.control_cost = {100, 200, 300};
  paired.latency_p50 = paired.latency_p99 = {170, 270, 370};
  paired.control_latency_p50 = paired.control_cost;
  const Speed steady{1, 1};
  paired.processes.assign(3, {steady, steady, steady, steady, 1000});
  const Metrics metrics = recorded(paired, Clock::wall).metrics;
  EXPECT_EQ(metrics.at(metric::overhead).low, 50);
  EXPECT_EQ(metrics.at(metric::overhead).high, 50);
  EXPECT_EQ(metrics.at(metric::slowdown).value, 1.25);
  EXPECT_EQ(metrics.at(metric::latency_overhead).low, 70);
}

TEST(RecordReply, OverheadNeedsAMeasuredControl) {
  Cell traced = recorded(measured({150, 150}));
  derive_overhead(traced, Cell{});
  EXPECT_FALSE(traced.metrics.contains(metric::overhead));
  derive_overhead(traced, recorded(measured({100, 100})));
  EXPECT_EQ(traced.metrics.at(metric::overhead).value, 50);
}

TEST(RecordReply, SkippedRunsAreLostOnlyAsFarAsEventsAreMissing) {
  const auto lost = [](std::uint64_t seen, std::optional<double> per_operation) {
    return recorded(measured({1}, {.seen = seen, .skipped = 5}), Clock::instructions,
                    {.events_per_op = per_operation})
        .events.lost;
  };
  EXPECT_EQ(lost(1000, 1), 0);
  EXPECT_EQ(lost(998, 1), 2);
  EXPECT_EQ(lost(900, 1), 5);
  EXPECT_EQ(lost(1000, std::nullopt), 5);
}

TEST(RecordReply, ALayersEstimatedLossIsSettledAsItWouldBeAlone) {
  Cell cell{.tracer = "stack", .layers = {{"graph", {.events_per_op = 1}}}};
  const Observation seen{
      .seen = 900, .lost = 95, .layers = {{.seen = 900, .lost = 95, .lost_is_estimate = true}}};
  record_reply(cell, Clock::instructions, {.outcome = Outcome::measured, .measurement = measured({1}, seen)});
  EXPECT_EQ(cell.layers[0].events.lost, 100);
  EXPECT_EQ(cell.events.lost, 100);
}

TEST(RecordReply, AReplyThatMakesNoSenseIsAnErrorOfItsCell) {
  Measurement unpaired = measured({1, 2});
  unpaired.processes.resize(1);
  for (const Measurement& garbled : {measured({1e308, 1e308}), unpaired}) {
    const Cell cell = recorded(garbled, Clock::wall);
    EXPECT_EQ(cell.outcome, Outcome::error);
    EXPECT_THAT(cell.problem, testing::HasSubstr("makes no sense"));
    EXPECT_TRUE(cell.metrics.empty());
  }
}

TEST(RecordReply, ExpectedEventsComeFromTheRules) {
  EXPECT_EQ(recorded(measured({1})).events.expected, std::nullopt);
  EXPECT_EQ(recorded(measured({1}), Clock::wall, {.events_per_op = 0.25}).events.expected, 250);
}

TEST(RecordReply, ACounterWithoutACountHasNoMetric) {
  const Cell cell = recorded(measured(
      {1}, {.counters = {{"faults", CounterState::counted, 500}, {"cycles", CounterState::not_supported}}}));
  EXPECT_EQ(cell.metrics.at("counter.faults").value, 0.5);
  EXPECT_FALSE(cell.metrics.contains("counter.cycles"));
  EXPECT_EQ(cell.counters.size(), 2);
}

TEST(RecordReply, FunctionsAreListedMostCalledFirst) {
  Observation observation;
  observation.functions["a_rare"].record(5);
  for (const std::uint64_t latency : {10, 10, 40}) observation.functions["often"].record(latency);
  const Cell cell = recorded(measured({1}, observation));
  ASSERT_EQ(cell.functions.size(), 2);
  EXPECT_THAT(cell.functions[0], testing::FieldsAre("often", 3, 20, 10, 40));
}

Cell lossy(std::uint64_t lost, bool is_estimate) {
  return recorded(measured({1}, {.seen = 200, .lost = lost, .lost_is_estimate = is_estimate}),
                  Clock::instructions, {.events_per_op = 1, .max_lost = 1});
}

TEST(RecordReply, AnEstimatedLossGivesWayToTheExpectedCount) {
  EXPECT_EQ(lossy(790, true).events.lost, 800);
  EXPECT_EQ(lossy(820, true).events.lost, 800);
  EXPECT_EQ(count_problem(lossy(790, true)), std::nullopt);
}

TEST(RecordReply, LossNeverHidesAWrongCount) {
  EXPECT_NE(count_problem(lossy(790, false)), std::nullopt);
  EXPECT_NE(count_problem(lossy(300, true)), std::nullopt);
  EXPECT_EQ(lossy(0, true).events.lost, 0);
}

TEST(RecordReply, AFailureOrAnEmptyReplyGivesNoFigures) {
  Cell cell;
  record_reply(cell, Clock::wall, {.outcome = Outcome::crashed, .problem = "a panic"});
  EXPECT_EQ(cell.outcome, Outcome::crashed);
  EXPECT_EQ(cell.problem, "a panic");
  EXPECT_TRUE(cell.metrics.empty());
  EXPECT_EQ(recorded(measured({})).outcome, Outcome::error);
}

TEST(DescribeCell, TheSetupHoldsSettingsButNoRules) {
  const Scenario scenario{.name = "s", .workload = {.builtin = "read"}};
  const TracerSpec tracer{.name = "mine",
                          .type = "ebpf",
                          .settings = {{{"attach", "fentry/f"s}, {"latency", false}}},
                          .rules = {.events_per_op = 1}};
  const Cell cell = describe_cell("k", scenario, tracer);
  EXPECT_EQ(cell.path(), "k/s/mine");
  EXPECT_EQ(cell.setup, (tracegate::Setup{{"workload.builtin", "read"},
                                          {"tracer.type", "ebpf"},
                                          {"tracer.scope", "workload"},
                                          {"tracer.attach", "fentry/f"}}));
}

TEST(DescribeCell, UsersFilesAreHashedUnderTheNamesThatTheScenarioGave) {
  const TempFolder folder;
  for (const char* name : {"run", "input", "mine.o"}) write_file_atomically(folder.path() / name, name);
  fs::permissions(folder.path() / "run", fs::perms::owner_all);
  const Scenario scenario{.folder = folder.path(),
                          .workload = {.command = {"./run", "a b"}, .files = {"input"}}};
  const Cell cell = describe_cell("k", scenario, {.type = "ebpf", .settings = {{{"object", "mine.o"s}}}});
  EXPECT_EQ(cell.setup.at("workload.command"), "./run 'a b'");
  EXPECT_EQ(cell.contents, (Contents{{"./run", hash_text("run")},
                                     {"input", hash_text("input")},
                                     {"mine.o", hash_text("mine.o")}}));
}

Strings selected(const Strings& wanted) {
  std::vector<Scenario> scenarios{
      {.tracers = {{"none", "none"}, {"entry", "ebpf"}, {"exit", "ebpf"}, {"counters", "perf-stat"}}}};
  select_tracers(scenarios, wanted);
  Strings names;
  for (const TracerSpec& tracer : scenarios[0].tracers) names.push_back(tracer.name);
  return names;
}

TEST(SelectTracers, KeepsTheControlAndMatchesNamesOrTypes) {
  EXPECT_EQ(selected({}).size(), 4);
  EXPECT_THAT(selected({"none"}), ElementsAre("none"));
  EXPECT_THAT(selected({"ebpf"}), ElementsAre("none", "entry", "exit"));
  EXPECT_THAT(selected({"counters", "exit"}), ElementsAre("none", "exit", "counters"));
  EXPECT_THAT([] { selected({"epbf"}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("did you mean 'ebpf'?")));
}

TEST(RunJobs, DoesEachPieceOnce) {
  std::vector<std::atomic<int>> done(100);
  run_jobs(done.size(), 4, [&](std::size_t index) { ++done[index]; });
  for (const std::atomic<int>& times : done) EXPECT_EQ(times, 1);
}

TEST(RunJobs, RunsSideBySide) {
  std::latch all_started(3);
  run_jobs(3, 3, [&](std::size_t /*index*/) { all_started.arrive_and_wait(); });
  EXPECT_TRUE(all_started.try_wait());
}

TEST(RunJobs, StartsNothingAfterAFailure) {
  std::vector<std::size_t> started;
  const auto work = [&](std::size_t index) {
    started.push_back(index);
    if (index == 1) throw Error("failed");
  };
  EXPECT_THROW(run_jobs(5, 1, work), Error);
  EXPECT_THAT(started, ElementsAre(0, 1));
}

}  // namespace
}  // namespace tracegate
