// The expected values are SciPy 1.10.1's, from the call named beside each.

#include "judge/statistics/statistics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

#include "judge/statistics/bands.h"
#include "judge/statistics/confidence.h"
#include "judge/statistics/estimate.h"
#include "model/mid_median.h"

namespace tracegate {
namespace {

const std::vector<double> with_outliers{101.2, 99.8,  100.5, 103.9, 98.7,  100.1, 131.0, 99.4, 100.9, 102.2,
                                        97.9,  100.3, 101.7, 99.1,  100.6, 88.5,  101.1, 99.9, 102.8, 100.0};

TEST(Statistics, CriticalValuesOfT) {
  // t.isf(chance / 2, degrees)
  EXPECT_NEAR(critical_t(0.05, 9), 2.2621572, 1e-6);
  EXPECT_NEAR(critical_t(2 * 0.002 / 15 / 6, 12.5), 6.1046914, 1e-6);
}

TEST(Statistics, TheTrimmedMeanAndItsError) {
  const TrimmedMean mean = trimmed_mean(with_outliers, 0.1);
  EXPECT_NEAR(mean.value, 100.51875, 1e-9);   // trim_mean(x, 0.1)
  EXPECT_NEAR(mean.error, 0.38365295, 1e-7);  // that over ttest_ind(x, zeros, trim=0.1, equal_var=False)
  EXPECT_EQ(mean.degrees, 15);
  EXPECT_NEAR(mean_of(winsorized(with_outliers, 0.1)), 100.565, 1e-9);  // mstats.winsorize(x, (0.1, 0.1))
}

TEST(Statistics, ErrorsAddAsInWelchsTest) {
  // ttest_ind(x, y, equal_var=False), for samples of 20 and 8 with these standard errors
  const Uncertainty sum = sum_of({{1.69497089, 19}, {0.85586214, 7}});
  EXPECT_NEAR(sum.error, 1.89879602, 1e-7);
  EXPECT_NEAR(sum.degrees, 25.4357398, 1e-5);
}

TEST(Statistics, ASlopeAndItsError) {
  std::vector<double> positions(with_outliers.size());
  std::iota(positions.begin(), positions.end(), 0);
  const Slope slope = least_squares_slope(positions, with_outliers);  // linregress
  EXPECT_NEAR(slope.value, -0.25774436, 1e-7);
  EXPECT_NEAR(slope.error, 0.29582653, 1e-7);
}

TEST(Statistics, TheSpreadBetweenGroups) {
  // sqrt((F - 1) * the mean variance within a group / 4), with F from f_oneway
  const std::vector<double> groups{10.1, 9.8, 10.4, 10.0, 11.2, 11.5, 10.9, 11.1, 9.5, 9.9, 9.4, 9.7};
  EXPECT_NEAR(spread_between_groups(groups, 4), 0.78823819, 1e-7);
  EXPECT_NEAR(chance_of_spread(groups, 4), 2.2979775e-05, 1e-11);  // f_oneway
}

TEST(Statistics, TheBoundOfARate) {
  // binomtest(k, n, alternative="less").proportion_ci(0.95).high
  EXPECT_NEAR(rate_bound(0, 20), 0.13910834, 1e-7);
  EXPECT_NEAR(rate_bound(2, 200), 0.03114260, 1e-7);
}

TEST(Statistics, MarginsAllowForEveryCheckAndEveryLook) {
  EXPECT_NEAR(margins_of({2, 12.5}, 15, 5).to_fail, 2 * 6.1046914 - 5, 1e-5);  // t.isf(0.002 / 15 / 6, 12.5)
  EXPECT_NEAR(margins_of({2, 101}, 15, 5).to_pass, 2 * 2.1575574, 1e-5);       // t.isf(0.1 / 6, 101)
  EXPECT_NEAR(margins_of({1, 101}, 15, 5).to_fail, 2.1575574, 1e-5);
}

TEST(Statistics, TheMidMedianFollowsACoarseClock) {
  EXPECT_EQ(mid_median({1, 2, 9}), 2);
  EXPECT_EQ(mid_median({10, 10, 10, 20}), 12.5);
  EXPECT_EQ(mid_median({10, 10, 20, 20}), 15);
}

TEST(StatisticsProperties, TheTrimmedMeanIgnoresOrderAndFollowsShiftAndScale) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<double> values(2 + random() % 100);
    for (double& value : values) value = std::lognormal_distribution(3.0, 1.0)(random);
    const TrimmedMean before = trimmed_mean(values, 0.1);
    EXPECT_GE(before.value, std::ranges::min(values));
    EXPECT_LE(before.value, std::ranges::max(values));
    std::shuffle(values.begin(), values.end(), random);
    for (double& value : values) value = 3 * value - 7;
    const TrimmedMean after = trimmed_mean(values, 0.1);
    ASSERT_NEAR(after.value, 3 * before.value - 7, 1e-9) << round;
    ASSERT_NEAR(after.error, 3 * before.error, 1e-9) << round;
  }
}

TEST(Bands, OnlyThoseThatBothRunsFillAreMatched) {
  const std::vector<Band> before{{-30, 10, 100, 1}, {-20, 30, 130, 2}, {-10, 3, 500, 0}};
  const std::vector<Band> after{{-30, 10, 110, 1}, {-25, 50, 900, 1}, {-20, 30, 143, 2}, {-10, 40, 100, 1}};
  const std::vector<Match> matches = match_bands(before, after);
  ASSERT_EQ(matches.size(), 2);
  EXPECT_DOUBLE_EQ(matches[0].after, 110);
  EXPECT_DOUBLE_EQ(matches[0].excess, 0);
  const Match& match = matches[1];
  EXPECT_DOUBLE_EQ(match.excess, 0.75 * 30 / 130);
  EXPECT_DOUBLE_EQ(match.before, 122.5);
  EXPECT_DOUBLE_EQ(match.after, 134.75);
  EXPECT_DOUBLE_EQ(match.uncertainty.error, std::sqrt(2 * (0.25 * 0.25 + 1.5 * 1.5)));
  EXPECT_TRUE(match_bands(std::vector<Band>{{-30, 5, 100, 1}}, after).empty());
}

TEST(Bands, RunsOfOneMeanContentionCanLieFarApart) {
  const std::vector<Band> both_ends{{-30, 5, 0, 0}, {-10, 5, 0, 0}};
  const std::vector<Band> middle{{-20, 7, 0, 0}};
  EXPECT_DOUBLE_EQ(distance_between(both_ends, middle), 0.1);
  EXPECT_DOUBLE_EQ(distance_between(middle, middle), 0);
}

TEST(StatisticsProperties, AnEstimatesIntervalCoversTheTruthNineteenTimesInTwenty) {
  std::mt19937 random(2);
  constexpr int rounds = 2000;
  int covered = 0;
  for (int round = 0; round < rounds; ++round) {
    Levelled levelled{.values = std::vector<double>(16)};
    for (double& value : levelled.values) value = 100 + std::student_t_distribution(3.0)(random);
    const Estimate estimate = estimate_of(levelled);
    covered += std::abs(estimate.value - 100) <= critical_t(0.05, estimate.degrees) * estimate.error ? 1 : 0;
  }
  EXPECT_NEAR(covered, 0.95 * rounds, 0.02 * rounds);
}

}  // namespace
}  // namespace tracegate
