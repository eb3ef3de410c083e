// What selfcheck finds and prints, on a simulated machine.

#include "run/selfcheck.h"

#include <gmock/gmock.h>

#include "report/selfcheck_text.h"
#include "run/simulation.h"

namespace tracegate {
namespace {

using testing::HasSubstr;

class Selfchecked : public testing::Test {
 protected:
  Selfcheck check(unsigned runs) {
    unsigned measured = 0;
    const auto measure = [&](const Matrix& matrix, const Sampler::Judge& judge) {
      return simulation_.measure(unmeasured_result(matrix), machine_in(measured++), matrix.sampling, judge);
    };
    const Matrix matrix{.kernels = {{.spec = {.label = "host"}}},
                        .scenarios = {scenario},
                        .sampling = {std::chrono::seconds(1)}};
    return run_selfcheck(matrix, runs, measure, [](const std::string& /*stage*/) {});
  }

  Scenario scenario = selfcheck_scenarios().back();  // the control and one tracer
  // Run 0 is the baseline's.
  std::function<SimulatedMachine(unsigned run)> machine_in = [](unsigned) { return SimulatedMachine(); };

 private:
  Simulation simulation_;
};

TEST_F(Selfchecked, TheSearchEndsAtTheFirstSlowdownThatIsMissed) {
  scenario.tracers.pop_back();
  scenario.tracers[0].rules.gate.tolerance = 0.4;
  const Selfcheck found = check(8);
  EXPECT_EQ(found.false_alarms, 0);
  EXPECT_EQ(found.unchanged.pass, 8);
  ASSERT_EQ(found.planted.size(), 3);
  EXPECT_EQ(found.planted[1].cells.fail, 2);
  EXPECT_EQ(found.planted[2].cells.pass, 2);
  EXPECT_EQ(found.smallest_detected, 0.5);
  EXPECT_THAT(render_selfcheck(found, {}), HasSubstr("Smallest detectable change: 50%, which"));
}

TEST_F(Selfchecked, ARunThatFailsIsOneFalseAlarmHoweverManyCellsFail) {
  machine_in = [](unsigned run) {
    return run == 2 ? SimulatedMachine{.control_cost = 200, .overhead = 150} : SimulatedMachine();
  };
  const Selfcheck found = check(4);
  EXPECT_EQ(found.false_alarms, 1);
  EXPECT_EQ(found.unchanged.fail, 2);
  EXPECT_EQ(found.unchanged.total(), 8);
  // The rate at which at most 1 in 4 has a chance of 5%.
  EXPECT_NEAR(found.false_alarm_rate_bound, 0.7514, 1e-3);
  EXPECT_THAT(render_selfcheck(found, {}), HasSubstr("False-alarm rate: 25% (1 in 4 runs)"));
}

TEST_F(Selfchecked, InconclusiveIsNeitherAnAlarmNorADetection) {
  scenario.tracers.pop_back();
  machine_in = [](unsigned run) { return SimulatedMachine{.cpu_model = run == 0 ? "one" : "other"}; };
  const Selfcheck found = check(2);
  EXPECT_EQ(found.false_alarms, 0);
  EXPECT_EQ(found.unchanged.inconclusive, 2);
  ASSERT_EQ(found.planted.size(), 1);
  EXPECT_EQ(found.planted[0].cells.inconclusive, 1);
  EXPECT_EQ(found.smallest_detected, std::nullopt);
  EXPECT_THAT(render_selfcheck(found, {}), HasSubstr("Smallest detectable change: over 100%"));
}

TEST_F(Selfchecked, NothingIsPlantedInACommand) {
  scenario.workload = {.command = {"true"}};
  const Selfcheck found = check(1);
  EXPECT_THAT(found.planted, testing::IsEmpty());
  EXPECT_THAT(render_selfcheck(found, {}), HasSubstr("Smallest detectable change: not known"));
}

}  // namespace
}  // namespace tracegate
