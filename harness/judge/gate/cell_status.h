#pragma once

#include <string_view>

#include "judge/gate/gates.h"

namespace tracegate {

// What one cell is held against.
struct CellReference {
  const BaselineCell* baseline = nullptr;
  const Cell* unfit = nullptr;  // the reference's same cell, if it could not serve as a baseline
  std::string_view reference;   // "on the reference kernel"
  std::string_view stale_remedy;
  bool is_replaced = false;  // see References
  GateContext context;       // judge_cell() sets `other_cpu` and `other_build`
};

// All but the explanations.
Judgement judge_cell(const Cell& cell, const KernelRun& kernel, const CellReference& against);

// A cell of the reference kernel is only checked for whether it can serve as a baseline.
Judgement judge_reference_cell(const Cell& cell);

}  // namespace tracegate
