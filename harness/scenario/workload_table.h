#pragma once

#include "scenario/field.h"
#include "scenario/scenario.h"

namespace tracegate {

// Reads [workload]. Its paths start at `folder`.
Workload read_workload(const Field& table, const fs::path& folder, const Vocabulary& vocabulary);

}  // namespace tracegate
