#pragma once

#include "scenario/scenario.h"
#include "toml/field.h"

namespace tracegate {

// Reads [workload]. Its paths start at `folder`.
Workload read_workload(const Field& table, const fs::path& folder, const Vocabulary& vocabulary);

}  // namespace tracegate
