#include "base/median.h"

#include <algorithm>

#include "base/error.h"

namespace tracegate {

double median_of(std::vector<double> samples) {
  if (samples.empty()) throw Error("there are no samples to take the median of");
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::nth_element(samples.begin(), middle, samples.end());
  return samples.size() % 2 == 1 ? *middle : (*middle + *std::max_element(samples.begin(), middle)) / 2;
}

}  // namespace tracegate
