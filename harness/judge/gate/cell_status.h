#pragma once

#include <string_view>

#include "model/baseline.h"

namespace tracegate {

// What one cell is held against.
struct CellReference {
  const BaselineCell* baseline = nullptr;
  const Cell* unfit = nullptr;  // the same cell of the reference, if it should have been the baseline
  std::string_view reference;   // "on the reference kernel"
  std::string_view stale_remedy;
  std::size_t wall_cells = 1;                // that the run judges
  bool interleaved = false;                  // the baseline is of the reference kernel
  bool is_replaced = false;                  // see References
  std::optional<double> own_program_growth;  // see GateContext
};

// All but the explanations.
Judgement judge_cell(const Cell& cell, const KernelRun& kernel, const CellReference& against);

// A cell of the reference kernel is only checked for whether it can serve as a baseline.
Judgement judge_reference_cell(const Cell& cell);

}  // namespace tracegate
