#pragma once

#include <vector>

#include "probe/diagnose/evidence.h"

namespace tracegate {

// Values that are faults, or that cannot be what the probe means to read.
std::vector<Diagnosis> find_suspect_values(const Trial& trial, const Circumstances& circumstances);

// What BTF says that each fetch by offset reads: "name=file->f_mode".
Strings members_read(const TrialPlan& plan, const KernelView& kernel);

// Hits and field values that differ from what the probe file expects.
std::vector<Diagnosis> check_expectations(const Trial& trial, std::uint64_t hits, const Expectations& expect);

}  // namespace tracegate
