#include "model/mid_median.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace tracegate {

double mid_median(std::vector<std::uint64_t> values) {
  if (values.empty()) throw Error("there are no values to take the median of");
  std::sort(values.begin(), values.end());
  const double half = static_cast<double>(values.size()) / 2;
  double value_before = 0;
  double rank_before = 0;
  for (auto first = values.begin();;) {
    const auto end = std::upper_bound(first, values.end(), *first);
    const double rank = static_cast<double>((first - values.begin()) + (end - values.begin())) / 2;
    const auto value = static_cast<double>(*first);
    if (rank >= half) return std::lerp(value_before, value, (half - rank_before) / (rank - rank_before));
    value_before = value;
    rank_before = rank;
    first = end;
  }
}

}  // namespace tracegate
