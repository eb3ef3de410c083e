#pragma once

#include "scenario/scenario.h"
#include "scenario/workload_matrix.h"
#include "toml/field.h"

namespace tracegate {

// Reads [workload]. Its paths start at `folder`.
WorkloadVariants read_workload(const Field& table, const fs::path& folder, const Vocabulary& vocabulary);

// The names of the further metrics that it reports, even if it is at fault in other ways.
Strings workload_metrics(const Field& table);

}  // namespace tracegate
