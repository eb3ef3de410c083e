#pragma once

#include <functional>
#include <vector>

#include "run/kernels.h"

namespace tracegate {

struct Matrix {
  std::vector<KernelChoice> kernels;
  std::vector<Scenario> scenarios;
  Strings carried;
};

// Called as each cell starts, with the number of cells that are done and of all. From any thread.
using CellProgress = std::function<void(const Cell& starting, std::size_t done, std::size_t total)>;

// Measures every kernel, scenario and tracer. The result is not yet judged. After Ctrl-C it holds the cells
// that were finished, and the rest are in error.
Result measure_matrix(const Matrix& matrix, const RunSettings& settings, const CellProgress& progress);

// Keeps the control, and the tracers that have one of these names or types. An unknown one is an InputError.
void select_tracers(std::vector<Scenario>& scenarios, const Strings& wanted);

}  // namespace tracegate
