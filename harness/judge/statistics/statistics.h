#pragma once

#include <initializer_list>
#include <limits>
#include <span>
#include <vector>

namespace tracegate {

struct Interval {
  double value = 0;
  double low = 0;
  double high = 0;
};

// No samples is an Error, here and below.
double mean_of(std::span<const double> samples);

// The mean and its 95% confidence interval, by Student's t. One sample gives no width.
Interval mean_interval(std::span<const double> samples);

// The size that Student's t exceeds, in either direction, with this chance.
double critical_t(double chance, double degrees_of_freedom);

// A standard error, and the degrees of freedom with which it was estimated.
struct Uncertainty {
  double error = 0;
  double degrees = std::numeric_limits<double>::infinity();
};
// That of a sum of independent terms, by Welch and Satterthwaite.
Uncertainty sum_of(std::initializer_list<Uncertainty> terms);

// In their order, with this share at each end moved in to the nearest of the rest.
std::vector<double> winsorized(std::span<const double> samples, double share);

// Without this share at each end. The error is Tukey and McLaughlin's; one sample has none.
struct TrimmedMean {
  double value = 0;
  double error = 0;
  double degrees = 0;
};
TrimmedMean trimmed_mean(std::span<const double> samples, double share);

// The error is infinite if the points cannot tell a slope.
struct Slope {
  double value = 0;
  double error = 0;
};
Slope least_squares_slope(std::span<const double> x, std::span<const double> y);

// The standard deviation between the true means of consecutive groups, by a one-way analysis of variance with
// random effects. It takes two groups of two; samples that do not fill a last group are left out.
double spread_between_groups(std::span<const double> samples, std::size_t group_size);
// The p-value of that analysis: the chance that groups which are alike would differ so much.
double chance_of_spread(std::span<const double> samples, std::size_t group_size);

// The highest rate that so few hits leave possible with 95% confidence, by Clopper and Pearson.
double rate_bound(unsigned hits, unsigned trials);

}  // namespace tracegate
