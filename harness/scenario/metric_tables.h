#pragma once

#include <vector>

#include "model/plan.h"
#include "toml/field.h"

namespace tracegate {

// Reads [workload.metrics].
std::vector<OutputMetric> read_output_metrics(const Field& table);

}  // namespace tracegate
