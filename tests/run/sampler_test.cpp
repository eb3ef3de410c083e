// Verdicts on the wall clock, on a simulated machine whose truth is known.

#include "run/sampler.h"

#include "judge/judge.h"
#include "model/documents.h"
#include "run/simulation.h"
#include "support/command.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

class Sampled : public testing::Test {
 protected:
  Result measure(const SimulatedMachine& machine, bool for_baseline = false) {
    Result result;
    for (const char* const tracer : {control_tracer, "traced"}) {
      result.cells.push_back(
          {.kernel = "host", .scenario = "read", .tracer = tracer, .setup = {{"workload.builtin", "read"}}});
    }
    return simulation_.measure(result, machine, {5s, for_baseline},
                               [&](Result& measured) { judge(measured, references_, false); });
  }

  void store_baseline(const SimulatedMachine& machine = {}) {
    references_ = {.baselines = as_baselines(measure(machine, true)), .expected = true};
  }

 private:
  Simulation simulation_;
  References references_;
};

TEST_F(Sampled, AnUnchangedMachinePassesLongBeforeTheBudgetEnds) {
  store_baseline();
  for (int run = 0; run < 20; ++run) {
    for (const Cell& cell : measure({}).cells) {
      EXPECT_TRUE(has_status(cell, Status::pass));
      EXPECT_LE(cell.samples.cost.size(), 32);
    }
  }
}

TEST_F(Sampled, ASlowDayIsNoRegression) {
  store_baseline();
  const Result result = measure({.slowness = 1.15});
  for (const Cell& cell : result.cells) EXPECT_TRUE(has_status(cell, Status::pass));
  EXPECT_THAT(result.notes, testing::Contains(testing::HasSubstr("costs 15% higher")));
}

TEST_F(Sampled, AJumpInCostUnderContentionNeitherHidesARegressionNorLooksLikeOne) {
  for (const auto& [then, now] : {std::pair{0.95, 0.1}, {0.05, 0.9}, {0.5, 0.5}}) {
    store_baseline({.shared_share = then});
    for (const Cell& cell : measure({.shared_share = now}).cells)
      EXPECT_NE(cell.judgement.status, Status::fail) << then;
    EXPECT_TRUE(has_status(measure({.control_cost = 110, .shared_share = now}).cells[0], Status::fail))
        << then;
    EXPECT_TRUE(has_status(measure({.overhead = 66, .shared_share = now}).cells[1], Status::fail)) << then;
  }
}

TEST_F(Sampled, AnotherNeighbourNeitherHidesARegressionNorLooksLikeOne) {
  for (int run = 0; run < 5; ++run) {
    store_baseline({.shared_share = 0.8});
    EXPECT_EQ(measure({.shared_share = 0.8, .shared_cost = 1.45}).verdict, Verdict::pass);
    EXPECT_TRUE(has_status(measure({.control_cost = 110, .shared_share = 0.8, .shared_cost = 1.16}).cells[0],
                           Status::fail));
  }
}

TEST_F(Sampled, ContentionThatTheBaselineNeverMetIsInconclusive) {
  store_baseline({.shared_share = 1});
  EXPECT_TRUE(has_status(measure({.control_cost = 115}).cells[0], Status::inconclusive));
  store_baseline();
  EXPECT_TRUE(has_status(measure({.shared_share = 1}).cells[0], Status::inconclusive));
}

TEST_F(Sampled, ABurstOfNoiseIsNoRegression) {
  store_baseline();
  EXPECT_TRUE(has_status(measure({.noisy_visits = 4}).cells[0], Status::pass));
}

TEST_F(Sampled, OnlyAGrossRegressionFailsBeforeTheBudgetEnds) {
  store_baseline();
  EXPECT_EQ(measure({.control_cost = 120}).cells[0].samples.cost.size(), 256);
  EXPECT_EQ(measure({.control_cost = 200}).cells[0].samples.cost.size(), 16);
}

TEST_F(Sampled, ARegressionFailsTheCellThatItIsIn) {
  store_baseline();
  const Result kernel = measure({.control_cost = 110});
  EXPECT_TRUE(has_status(kernel.cells[0], Status::fail, "cost grew"));
  EXPECT_TRUE(has_status(kernel.cells[1], Status::pass));
  const Result tracer = measure({.overhead = 65});
  EXPECT_TRUE(has_status(tracer.cells[0], Status::pass));
  EXPECT_TRUE(has_status(tracer.cells[1], Status::fail, "overhead grew"));
}

TEST_F(Sampled, AChangeWellWithinTheToleranceIsNoAlarm) {
  for (int run = 0; run < 30; ++run) {
    store_baseline();
    EXPECT_NE(measure({.control_cost = 103, .overhead = 54.5}).verdict, Verdict::fail) << run;
  }
}

TEST_F(Sampled, NoiseUsesTheBudgetAndTellsWhatCouldHaveBeenSeen) {
  store_baseline({.noise = 0.5});
  const Cell cell = measure({.noise = 0.5, .control_cost = 105}).cells[0];
  EXPECT_TRUE(has_status(cell, Status::inconclusive, "the smallest change that could have been seen is"));
  EXPECT_EQ(cell.samples.cost.size(), 256);
  EXPECT_GT(cell.judgement.of(metric::cost).detectable, 0.1);
}

TEST_F(Sampled, AcrossCpuModelsOnlyRatiosAreJudged) {
  store_baseline();
  const Result alike = measure({.control_cost = 200, .overhead = 100, .cpu_model = "other"});
  EXPECT_TRUE(has_status(alike.cells[0], Status::inconclusive, "another CPU model"));
  EXPECT_TRUE(has_status(alike.cells[1], Status::pass));
  const Result worse = measure({.control_cost = 200, .overhead = 140, .cpu_model = "other"});
  EXPECT_TRUE(has_status(worse.cells[1], Status::fail, "slowdown grew"));
}

TEST_F(Sampled, AStoredResultKeepsWhatJudgingNeeds) {
  const auto stored = [](const Result& result) { return result_from_json(result_to_json(result), "stored"); };
  const Result before = stored(measure({}, true));
  EXPECT_EQ(before.cells[0].samples.cost.size(), 512);
  EXPECT_GE(before.cells[0].metrics.at(metric::cost).estimate.value().stretches, 8);
  EXPECT_EQ(compare(before, stored(measure({.slowness = 1.15})), "before", true).verdict, Verdict::pass);
  EXPECT_EQ(compare(before, stored(measure({.control_cost = 115})), "before", false).verdict, Verdict::fail);
}

}  // namespace
}  // namespace tracegate
