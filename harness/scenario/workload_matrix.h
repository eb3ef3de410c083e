#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/parameters.h"
#include "model/plan.h"
#include "toml/field.h"

namespace tracegate {

// One of the workloads that a [workload] stands for.
struct WorkloadVariant {
  std::string suffix;  // of its scenario's name, as in ",size=4KiB,threads=2"
  Workload workload;
};
using WorkloadVariants = std::vector<WorkloadVariant>;

// Sets each of `parameters` that the table has. A list multiplies the variants.
WorkloadVariants expand_parameters(WorkloadVariants variants, const Field& table,
                                   std::span<const Parameter> parameters);

// One for each benchmark of the workload's program, which is run here to list them.
WorkloadVariants expand_benchmarks(const Workload& workload, const Field& table, const fs::path& folder);

}  // namespace tracegate
