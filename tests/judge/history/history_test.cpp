#include "judge/history/history.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <random>

#include "judge/history/change_points.h"
#include "support/results.h"

namespace tracegate {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

// The tolerances of the two clocks. Series are logarithms, so a difference is a share.
constexpr double exact = 0.01;
constexpr double wall = 0.05;

struct Noise {
  double deviation = 0;
  double correlation = 0;  // of neighbours
  double spikes = 0;       // the share of runs that a busy machine slows by half
};

using Level = std::function<double(std::size_t)>;
const Level flat = [](std::size_t) { return 0.0; };

// The library's distributions differ between its makers, so a seed would not mean one series.
std::vector<double> series(unsigned seed, std::size_t count, const Noise& noise, const Level& level) {
  std::mt19937 random(seed);
  const auto uniform = [&] { return (static_cast<double>(random()) + 0.5) / 0x1p32; };
  const auto normal = [&] {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * M_PI * uniform());
  };
  std::vector<double> values;
  double wander = normal();
  for (std::size_t i = 0; i < count; ++i) {
    wander = noise.correlation * wander + std::sqrt(1 - noise.correlation * noise.correlation) * normal();
    values.push_back(6 + level(i) + noise.deviation * wander + (uniform() < noise.spikes ? 0.4 : 0));
  }
  return values;
}

// In how many of 200 seeded series the shape is as described.
int times(double threshold, std::size_t count, const Noise& noise, const Level& level,
          const std::function<bool(const SeriesShape&)>& holds) {
  int found = 0;
  for (unsigned seed = 1; seed <= 200; ++seed)
    found += holds(shape_of(series(seed, count, noise, level), threshold, threshold == exact)) ? 1 : 0;
  return found;
}

bool raises_alarm(const SeriesShape& shape) {
  return !shape.steps.empty() || !shape.drifts.empty();
}

TEST(ChangePoints, RaiseNoAlarmOnAFlatWallClockSeries) {
  for (const std::size_t count : {1, 2, 5, 10, 15, 30, 100, 300}) {
    for (const Noise& noise : {Noise{0.02}, Noise{0.14}, Noise{0.03, 0, 0.05}})
      EXPECT_EQ(times(wall, count, noise, flat, raises_alarm), 0) << count << " at " << noise.deviation;
    // A short series cannot show how much it wanders.
    EXPECT_LE(times(wall, count, {0.05, 0.5}, flat, raises_alarm), count < 100 ? 4 : 1) << count;
  }
}

TEST(ChangePoints, RaiseNoAlarmOnTheJitterOfInstructionCounts) {
  // A rebuild moves a count for good, by up to a third of a percent.
  const Level rebuilt = [](std::size_t i) { return i / 7 % 2 == 0 ? 0 : 0.0035; };
  for (const std::size_t count : {2, 3, 10, 100}) {
    for (const double deviation : {0.0, 0.0001, 0.001})
      EXPECT_EQ(times(exact, count, {deviation}, rebuilt, raises_alarm), 0) << count << " at " << deviation;
  }
}

TEST(ChangePoints, FindAStepAndDoNotCallItDrift) {
  const auto step = [](double size, std::size_t at) -> Level {
    return [=](std::size_t i) { return i < at ? 0 : size; };
  };
  const auto only_near = [](std::size_t at, std::size_t slack) {
    return [=](const SeriesShape& shape) {
      return shape.drifts.empty() && shape.steps.size() == 1 && shape.steps[0] + slack >= at &&
             shape.steps[0] <= at + slack;
    };
  };
  EXPECT_EQ(times(exact, 2, {}, step(0.012, 1), only_near(1, 0)), 200);
  EXPECT_EQ(times(exact, 100, {0.0005}, step(0.015, 99), only_near(99, 0)), 200);
  EXPECT_EQ(times(exact, 100, {0.0005}, step(-0.015, 40), only_near(40, 0)), 200);
  EXPECT_GE(times(wall, 20, {0.02}, step(0.2, 10), only_near(10, 0)), 195);
  EXPECT_GE(times(wall, 100, {0.03}, step(0.1, 60), only_near(60, 2)), 195);
  EXPECT_GE(times(wall, 100, {0.03, 0, 0.05}, step(0.2, 60), only_near(60, 2)), 190);
}

TEST(ChangePoints, FindARegressionAndItsRevert) {
  const Level one_bad = [](std::size_t i) { return i == 20 ? 0.02 : 0; };
  EXPECT_THAT(shape_of(series(1, 40, {0.0002}, one_bad), exact, true).steps, ElementsAre(20, 21));
  const Level ten_bad = [](std::size_t i) { return i / 10 == 15 ? 0.25 : 0; };
  EXPECT_THAT(shape_of(series(1, 300, {0.03}, ten_bad), wall, false).steps, ElementsAre(150, 160));
}

TEST(ChangePoints, FindDriftAndDoNotCallItSteps) {
  const auto only_drift = [](const SeriesShape& shape) {
    return shape.steps.empty() && shape.drifts.size() == 1;
  };
  const auto stairs = [](double size, std::size_t every, std::size_t from = 0) -> Level {
    return [=](std::size_t i) {
      return size * std::floor(static_cast<double>(i - std::min(i, from)) / static_cast<double>(every));
    };
  };
  EXPECT_EQ(times(exact, 4, {}, stairs(0.008, 1), only_drift), 200);
  EXPECT_EQ(times(exact, 100, {0.0005}, stairs(0.0003, 1), only_drift), 200);
  EXPECT_EQ(times(exact, 100, {0.0002}, stairs(0.006, 20), only_drift), 200);
  EXPECT_GE(times(wall, 100, {0.03}, stairs(0.0015, 1), only_drift), 195);
  EXPECT_GE(times(wall, 200, {0.03}, stairs(0.002, 1, 100), only_drift), 195);
}

class Days {
 public:
  // The reference holds until the next call.
  Result& add(double control_cost, double overhead) {
    Result& result = results_.emplace_back(made_up::result(kernel, control_cost, control_cost + overhead));
    result.created = fmt::format("{}-01-01T00:00:00Z", 2000 + results_.size());
    return result;
  }

  // File names, and the order in which they come, run against time.
  History history() const {
    HistoryBuilder builder;
    for (std::size_t i = 0; i < results_.size(); ++i)
      builder.add(fmt::format("{:03}.json", i), results_[results_.size() - 1 - i]);
    return builder.finish();
  }

  KernelRun kernel = made_up::guest("k");

 private:
  std::vector<Result> results_;
};

TEST(Trends, NamesWhatChangedInTheKernelAtAChangePoint) {
  Days days;
  days.kernel.environment.config_hash = "aa";
  for (int i = 0; i < 3; ++i) days.add(1000, 500);
  days.kernel.environment.release = "6.13";
  days.kernel.environment.command_line += " init_on_free=1";
  days.kernel.environment.config_hash = "bb";
  for (int i = 0; i < 3; ++i) days.add(1170, 500);
  days.add(1170, 667).cells[1].contents = {{"mine.bpf.o", "1f"}};

  const History history = days.history();
  ASSERT_THAT(history.trends, SizeIs(2));
  ASSERT_THAT(history.trends[0].change_points, SizeIs(1));
  const Shift& kernel = history.trends[0].change_points[0];
  EXPECT_EQ(history.results[history.trends[0].points[kernel.to].result].created, "2004-01-01T00:00:00Z");
  EXPECT_THAT((std::array{kernel.before, kernel.after, kernel.change}),
              ElementsAre(1000, 1170, DoubleNear(0.17, 1e-9)));
  EXPECT_THAT(kernel.differences,
              ElementsAre("release is 6.13, was 6.12.122+deb12-amd64", "command line adds init_on_free=1",
                          "config hash is bb, was aa"));

  // The tracer is not blamed for its control.
  ASSERT_THAT(history.trends[1].change_points, SizeIs(1));
  const Shift& tracer = history.trends[1].change_points[0];
  EXPECT_THAT((std::array{tracer.before, tracer.after, tracer.change}),
              ElementsAre(500, 667, DoubleNear(0.1, 1e-9)));
  EXPECT_THAT(tracer.differences, ElementsAre("contents of mine.bpf.o differ"));
}

TEST(Trends, TakesOverheadAndToleranceAsTheGateDoes) {
  Days days;
  for (const double overhead : {-0.2, 0.1, 3.0, 6.0})
    days.add(1000, overhead).cells[0].rules.gate.tolerance = 0.03;
  days.add(1020, 6).cells[0].rules.gate.tolerance = 0.03;
  for (const Trend& trend : days.history().trends) {
    EXPECT_THAT(trend.change_points, IsEmpty());
    EXPECT_THAT(trend.drifts, IsEmpty());
  }
}

TEST(Trends, BreaksASeriesWhereABaselineWouldBeStale) {
  Days days;
  days.add(1000, 500);
  days.add(1000, 900).cells[1].setup["tracer.latency"] = "true";
  days.kernel.environment.method = 2;
  days.add(1200, 700).cells[1].setup["tracer.latency"] = "true";
  const History history = days.history();
  for (const Trend& trend : history.trends) EXPECT_THAT(trend.change_points, IsEmpty());
  ASSERT_THAT(history.trends[0].breaks, SizeIs(1));
  EXPECT_THAT(history.trends[0].breaks[0].differences,
              ElementsAre("the measuring method's version is 2, was 1"));
  ASSERT_THAT(history.trends[1].breaks, SizeIs(2));
  EXPECT_THAT(history.trends[1].breaks[0].differences, ElementsAre("tracer.latency is 'true', was not set"));
}

TEST(Trends, LeavesOutUntrustedFiguresAndCopiesAndKeepsClocksApart) {
  Days days;
  days.add(1000, 500);
  days.add(1000, 500).created = "2001-01-01T00:00:00Z";
  days.add(1000, 250).cells[1].events = {5000, 10'000, 5000};
  made_up::set_unmeasured(days.add(1000, 0).cells[1], Outcome::error, "no");
  days.add(1000, 500);
  days.kernel.clock = Clock::wall;
  days.add(9000, 4000);
  const History history = days.history();
  ASSERT_THAT(history.trends, SizeIs(4));
  EXPECT_THAT(history.trends[1].points, SizeIs(2));
  EXPECT_EQ(history.trends[1].left_out, 2U);
  for (const Trend& trend : history.trends) EXPECT_THAT(trend.change_points, IsEmpty());
  EXPECT_TRUE(history.trends[2].emulated_time);
}

TEST(Trends, LooksNearAWallClockChangePointForItsCause) {
  Days days;
  days.kernel = made_up::host();
  const std::vector<double> logs = series(1, 40, {0.02}, [](std::size_t i) { return i < 20 ? 0 : 0.3; });
  for (std::size_t i = 0; i < logs.size(); ++i) {
    if (i == 19) days.kernel.environment.release = "6.2";
    days.add(std::exp(logs[i]), 50);
  }
  const Trend trend = days.history().trends.at(0);
  ASSERT_THAT(trend.change_points, SizeIs(1));
  EXPECT_NEAR(trend.change_points[0].change, 0.35, 0.03);
  EXPECT_THAT(trend.change_points[0].differences,
              ElementsAre("release is 6.2, was 6.1.0-59-amd64 (within 2 results)"));
}

}  // namespace
}  // namespace tracegate
