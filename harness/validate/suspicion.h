#pragma once

#include <vector>

#include "validate/evidence.h"

namespace tracegate {

// Values that are faults, or that cannot be what the probe means to read.
std::vector<Diagnosis> find_suspect_values(const Tried& tried, const Circumstances& circumstances);

// Hits and field values that differ from what the probe file expects.
std::vector<Diagnosis> check_expectations(const Tried& tried, std::uint64_t hits, const Expectations& expect);

}  // namespace tracegate
