#pragma once

#include <span>
#include <vector>

namespace tracegate {

struct Interval {
  double value = 0;
  double low = 0;
  double high = 0;
};

// The mean and its 95% confidence interval, by Student's t. One sample gives no width; none is an Error.
Interval mean_interval(std::span<const double> samples);

// No samples is an Error.
double median_of(std::vector<double> samples);

// The size that Student's t exceeds, in either direction, with this chance.
double critical_t(double chance, double degrees_of_freedom);

}  // namespace tracegate
