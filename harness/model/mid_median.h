#pragma once

#include <cstdint>
#include <vector>

namespace tracegate {

// Parzen's median, which interpolates between tied values. Of times from a coarse clock it follows the true
// time, where the plain median would jump by whole steps. No values is an Error.
double mid_median(std::vector<std::uint64_t> values);

}  // namespace tracegate
