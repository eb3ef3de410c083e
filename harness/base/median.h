#pragma once

#include <vector>

namespace tracegate {

// No samples is an Error.
double median_of(std::vector<double> samples);

}  // namespace tracegate
