#pragma once

#include <string>
#include <vector>

#include "model/baseline.h"

namespace tracegate {

// What one check says of a cell. A pass has a reason only if it is an improvement.
struct GateFinding {
  Status status = Status::pass;
  std::string reason;
};
using GateFindings = std::vector<GateFinding>;

// Of a scenario that names none.
double default_tolerance(Clock clock);

// One finding for each budget that applies on this clock.
GateFindings check_budgets(const Cell& cell, Clock clock);

// Sets `baseline` and `change` in each metric that the baseline has too.
void record_changes(Cell& cell, const BaselineCell& baseline);

// One finding for each gated metric and each counter that is gone. Sets `tolerance` in the gated metrics.
GateFindings check_gates(Cell& cell, const BaselineCell& baseline, Clock clock);

}  // namespace tracegate
