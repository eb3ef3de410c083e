// Calibration against a simulated machine, whose true prices are known.

#include "run/calibration.h"

#include <gmock/gmock.h>

#include <random>

#include "machine/profile_file.h"
#include "support/results.h"

namespace tracegate {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Calibrating : public testing::Test {
 protected:
  Calibrating() {
    truth.prices["system_calls"] = 900;
    truth.prices["kernel_returns"] = 30;
  }

  CalibrationReport calibrated() {
    const Matrix matrix{.kernels = {{}, {.clock = Clock::instructions}},
                        .scenarios = calibration_scenarios()};
    const auto measure = [&](const Matrix& one, const auto& /*judge*/) { return simulate(one); };
    return calibrate(time_and_count(matrix, measure, [](const std::string&) {}), start);
  }

  const MachineProfile start = usual_machine_profile(x86_64_architecture());
  MachineProfile truth = start;
  double scatter = 0.02;  // between passes
  double misfit = 0;      // of each workload, in every pass
  std::vector<Disturbance> disturbances;

 private:
  Result simulate(const Matrix& matrix) {
    const bool is_live = matrix.kernels.at(0).clock == Clock::wall;
    Result result{.kernels = {is_live ? made_up::host() : made_up::guest("twin")}};
    if (is_live) result.kernels[0].warnings = disturbances;
    std::mt19937 workloads(1);
    const auto between = [](std::mt19937& random, double low, double high) {
      return low + (high - low) * static_cast<double>(random()) / std::mt19937::max();
    };
    for (const Scenario& scenario : matrix.scenarios) {
      const double instructions = std::exp(between(workloads, 5, 11));
      const EventRates events{{"system_calls", between(workloads, 0, 4)},
                              {"kernel_returns", instructions * between(workloads, 0, 0.04)}};
      const double ns = truth.cycles_of(instructions, events) / 2 *
                        std::exp(between(workloads, -misfit, misfit)) *
                        (1 + between(passes_, -scatter, scatter));
      Cell& cell = result.cells.emplace_back(
          made_up::cell(result.kernels[0], scenario.name, control_tracer, is_live ? ns : instructions, 0));
      cell.speed = {2.5, 1};
      cell.cpu_events = {.cost = {events}};
    }
    return result;
  }

  std::mt19937 passes_{2};
};

TEST_F(Calibrating, FindsThePricesOfCommonEventsAndLeavesTheOthers) {
  const CalibrationReport report = calibrated();
  EXPECT_EQ(report.profile.ghz, 2);
  EXPECT_NEAR(report.profile.prices.at("system_calls"), 900, 90);
  EXPECT_NEAR(report.profile.prices.at("kernel_returns"), 30, 4);
  EXPECT_NEAR(report.profile.prices.at("traps"), start.prices.at("traps"), 10);
  EXPECT_LT(report.profile.calibration.value().median_error, 0.04);
  EXPECT_GT(report.median_error_of_instructions, 0.2);
}

TEST_F(Calibrating, StatesTheErrorOfWhatItDidNotFit) {
  std::vector<TimedCell> cells;
  for (const char* const name : {"a", "b", "c", "d"}) cells.push_back({name, name, 1000, {}, 160});
  // Only this one has traps, so a fit that saw it would match it.
  cells.push_back({"e", "e", 1000, {{"traps", 10}}, 20'000});
  EXPECT_NEAR(fit_prices(cells, start).cycles_of(1000, cells[4].events) / start.ghz, 20'000, 400);
  EXPECT_NEAR(predict_left_out(cells, start)[4].by_events, 4160, 50);
}

TEST_F(Calibrating, RefusesAMachineWhoseTimesDoNotRepeat) {
  scatter = 0.5;
  EXPECT_THAT([&] { calibrated(); }, ThrowsMessage<Error>(HasSubstr("the same cell's time varies by")));
}

TEST_F(Calibrating, RefusesABusyMachineButOnlyWarnsOfTurbo) {
  disturbances = {{Disturbance::Kind::turbo, "turbo is on"}};
  EXPECT_THAT(calibrated().warnings, testing::Contains("turbo is on"));
  disturbances = {{Disturbance::Kind::load, "other programs"}};
  EXPECT_THAT([&] { calibrated(); },
              ThrowsMessage<Error>(HasSubstr("too noisy for a profile:\nother programs")));
}

TEST_F(Calibrating, RefusesTimesThatNoPricesExplain) {
  misfit = 2;
  EXPECT_THAT([&] { calibrated(); }, ThrowsMessage<Error>(HasSubstr("no prices explain")));
}

}  // namespace
}  // namespace tracegate
