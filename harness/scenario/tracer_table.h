#pragma once

#include <vector>

#include "scenario/scenario.h"
#include "toml/field.h"

namespace tracegate {

// Reads one [[tracer]], with its own gate only. Its paths start at `folder`, and its name must differ from
// those of the `earlier` tracers.
TracerSpec read_tracer(const Field& table, const fs::path& folder, const std::vector<TracerSpec>& earlier,
                       const Vocabulary& vocabulary);

}  // namespace tracegate
