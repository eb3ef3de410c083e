#pragma once

// From a scenario's TOML to plain data.
//
// A key that is mistyped and ignored would turn a gate off without a word. So every key is known, has a type
// and is checked before any kernel boots. The tracers and workloads describe their own keys, which this
// folder gets as a Vocabulary, so adding one changes nothing here.

#include <map>
#include <vector>

#include "base/files.h"
#include "model/parameters.h"
#include "model/plan.h"

namespace tracegate {

// The built-in workloads and the types of tracer that a scenario may name.
struct Vocabulary {
  Strings builtins;
  std::vector<TracerSchema> tracers;
  std::map<std::string, std::vector<Parameter>> parameters = {};  // of each built-in
  Strings workload_metrics = {};  // further ones that the workload reports; set for each file as it is read

  // The type must be one of `tracers`.
  const TracerSchema& schema_of(std::string_view type) const;
};

// Throws one InputError with a diagnostic for each part of each file that is at fault.
//
// A folder stands for the *.toml files directly in it, sorted by name, less the hidden ones. A file that is
// named twice is loaded once; two scenarios of one name are a fault. A file with lists of parameters, or with
// a Google Benchmark program, stands for several scenarios.
std::vector<Scenario> load_scenarios(const std::vector<fs::path>& files_or_folders,
                                     const Vocabulary& vocabulary);

}  // namespace tracegate
