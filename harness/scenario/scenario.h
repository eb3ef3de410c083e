#pragma once

#include <vector>

#include "base/files.h"
#include "model/plan.h"

namespace tracegate {

// The built-in workloads and the types of tracer that a scenario may name.
struct Vocabulary {
  Strings builtins;
  std::vector<TracerSchema> tracers;
};

// Both throw one InputError with a diagnostic for each part of each file that is at fault.

Scenario load_scenario(const fs::path& file, const Vocabulary& vocabulary);

// A folder stands for the *.toml files directly in it, sorted by name, less the hidden ones. A file that is
// named twice is loaded once; two scenarios of one name are a fault.
std::vector<Scenario> load_scenarios(const std::vector<fs::path>& files_or_folders,
                                     const Vocabulary& vocabulary);

}  // namespace tracegate
