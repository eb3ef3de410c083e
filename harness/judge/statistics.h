#pragma once

#include <span>

namespace tracegate {

struct Interval {
  double value = 0;
  double low = 0;
  double high = 0;
};

// The mean and its 95% confidence interval, by Student's t. One sample gives no width; none is an Error.
Interval mean_interval(std::span<const double> samples);

}  // namespace tracegate
