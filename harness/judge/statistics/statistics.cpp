#include "judge/statistics/statistics.h"

#include <algorithm>
#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace tracegate {
namespace {

double squared_deviations(std::span<const double> samples) {
  const double mean = mean_of(samples);
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  return squares;
}

// In order, and without this share at each end.
std::vector<double> middle_of(std::span<const double> samples, double share) {
  if (samples.empty()) throw Error("there are no samples to trim");
  std::vector<double> sorted(samples.begin(), samples.end());
  std::sort(sorted.begin(), sorted.end());
  const auto cut = static_cast<std::ptrdiff_t>(share * static_cast<double>(sorted.size()));
  return {sorted.begin() + cut, sorted.end() - cut};
}

struct GroupVariances {
  double groups = 0;
  double of_means = 0;
  double by_chance = 0;  // what that would be if the groups were alike
};

GroupVariances analyse_variance(std::span<const double> samples, std::size_t group_size) {
  if (group_size < 2 || samples.size() < 2 * group_size)
    throw Error("there are too few samples for a spread");
  std::vector<double> means;
  double within = 0;
  for (; samples.size() >= group_size; samples = samples.subspan(group_size)) {
    means.push_back(mean_of(samples.first(group_size)));
    within += squared_deviations(samples.first(group_size));
  }
  const auto groups = static_cast<double>(means.size());
  const auto size = static_cast<double>(group_size);
  return {groups, squared_deviations(means) / (groups - 1), within / (groups * (size - 1)) / size};
}

}  // namespace

double mean_of(std::span<const double> samples) {
  if (samples.empty()) throw Error("there are no samples to take the mean of");
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

Interval mean_interval(std::span<const double> samples) {
  const double mean = mean_of(samples);
  if (samples.size() == 1) return {mean, mean, mean};
  const auto count = static_cast<double>(samples.size());
  const double standard_error = std::sqrt(squared_deviations(samples) / (count - 1) / count);
  const double margin = critical_t(0.05, count - 1) * standard_error;
  return {mean, mean - margin, mean + margin};
}

double critical_t(double chance, double degrees_of_freedom) {
  return quantile(complement(boost::math::students_t(degrees_of_freedom), chance / 2));
}

Uncertainty sum_of(std::initializer_list<Uncertainty> terms) {
  double variance = 0;
  double doubt = 0;
  for (const Uncertainty& term : terms) {
    variance += std::pow(term.error, 2);
    doubt += std::pow(term.error, 4) / term.degrees;
  }
  if (doubt == 0) return {std::sqrt(variance)};
  return {std::sqrt(variance), variance * variance / doubt};
}

std::vector<double> winsorized(std::span<const double> samples, double share) {
  const std::vector<double> middle = middle_of(samples, share);
  std::vector<double> moved(samples.begin(), samples.end());
  for (double& sample : moved) sample = std::clamp(sample, middle.front(), middle.back());
  return moved;
}

TrimmedMean trimmed_mean(std::span<const double> samples, double share) {
  const std::vector<double> middle = middle_of(samples, share);
  if (middle.front() == middle.back()) return {middle.front(), 0, static_cast<double>(middle.size() - 1)};
  const auto kept = static_cast<double>(middle.size());
  // In Yuen's form, which goes by the number that was in fact cut off.
  const double error = std::sqrt(squared_deviations(winsorized(samples, share)) / (kept * (kept - 1)));
  return {mean_of(middle), error, kept - 1};
}

Slope least_squares_slope(std::span<const double> x, std::span<const double> y) {
  const double x_squares = squared_deviations(x);
  const auto [least, most] = std::minmax_element(x.begin(), x.end());
  if (x.size() < 3 || *least == *most) return {0, std::numeric_limits<double>::infinity()};
  const double x_mean = mean_of(x);
  const double y_mean = mean_of(y);
  double products = 0;
  for (std::size_t i = 0; i < x.size(); ++i) products += (x[i] - x_mean) * (y[i] - y_mean);
  const double slope = products / x_squares;
  const double unexplained = std::max(0.0, squared_deviations(y) - slope * products);
  return {slope, std::sqrt(unexplained / static_cast<double>(x.size() - 2) / x_squares)};
}

double spread_between_groups(std::span<const double> samples, std::size_t group_size) {
  const GroupVariances variances = analyse_variance(samples, group_size);
  return std::sqrt(std::max(0.0, variances.of_means - variances.by_chance));
}

double chance_of_spread(std::span<const double> samples, std::size_t group_size) {
  const GroupVariances variances = analyse_variance(samples, group_size);
  if (variances.by_chance == 0) return variances.of_means == 0 ? 1 : 0;
  const boost::math::fisher_f distribution(variances.groups - 1,
                                           variances.groups * static_cast<double>(group_size - 1));
  return cdf(complement(distribution, variances.of_means / variances.by_chance));
}

double rate_bound(unsigned hits, unsigned trials) {
  return hits >= trials ? 1 : boost::math::ibeta_inv(hits + 1.0, static_cast<double>(trials - hits), 0.95);
}

}  // namespace tracegate
