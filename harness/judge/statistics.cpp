#include "judge/statistics.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace tracegate {

Interval mean_interval(std::span<const double> samples) {
  if (samples.empty()) throw Error("there are no samples to take the mean of");
  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  if (samples.size() == 1) return {mean, mean, mean};

  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  const double standard_error = std::sqrt(squares / (count - 1) / count);
  const double margin = quantile(boost::math::students_t(count - 1), 0.975) * standard_error;
  return {mean, mean - margin, mean + margin};
}

double median_of(std::vector<double> samples) {
  if (samples.empty()) throw Error("there are no samples to take the median of");
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::nth_element(samples.begin(), middle, samples.end());
  return samples.size() % 2 == 1 ? *middle : (*middle + *std::max_element(samples.begin(), middle)) / 2;
}

double critical_t(double chance, double degrees_of_freedom) {
  return quantile(complement(boost::math::students_t(degrees_of_freedom), chance / 2));
}

}  // namespace tracegate
