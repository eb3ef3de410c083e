#pragma once

// What the reports say of figures that are priced, and not measured. In a table they follow a tilde.

#include <span>

#include "model/result.h"
#include "report/table.h"

namespace tracegate {

// Null if the cell has no such estimate.
const Metric* find_estimate(const Cell& cell, const char* name);
bool has_estimates(const Result& result, const KernelRun& kernel);

// Whose prices they are, and how far off they may be. Empty if nothing is estimated.
std::string describe_estimates(const Result& result);

// A line for each set of mitigations that was on, with its kernels if they differ.
Strings describe_mitigations(const std::vector<KernelRun>& kernels);

// Scenarios and tracers down, kernels across.
struct PricedTable {
  std::string title;
  Table (*build)(const Result& result, std::span<const KernelRun> kernels);
};
// Estimated times if the profile is calibrated, and shares of a CPU if the result has a rate.
std::vector<PricedTable> priced_tables(const Result& result);

// "~4.2%"; empty if the cell has none.
std::string format_cpu_share(const KernelRun& kernel, const Cell& cell);

}  // namespace tracegate
