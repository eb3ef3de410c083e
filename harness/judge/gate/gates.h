#pragma once

#include <string>
#include <vector>

#include "model/baseline.h"

namespace tracegate {

// What one check says of a cell. A pass has a reason only if it is an improvement.
struct GateFinding {
  Status status = Status::pass;
  std::string reason;
  bool undecided = false;  // inconclusive only for want of samples
};
using GateFindings = std::vector<GateFinding>;

// For a scenario that sets no tolerance.
double default_tolerance(Clock clock);

// The circumstances in which a cell is judged.
struct GateContext {
  Clock clock = Clock::instructions;
  std::size_t wall_cells = 1;  // among which the run's chance of a false alarm is shared out
  bool interleaved = false;    // the baseline was measured in turns with the cell
  bool other_cpu = false;      // the baseline was measured on another model of CPU
  bool other_build = false;    // it was measured by a tracegate built with another compiler or libc
  bool is_live = false;
  // Of a built-in on the instruction clock: how many more instructions its control runs in user space than
  // the baseline's did. Those are tracegate's and libc's, and no fault of the kernel.
  std::optional<double> own_program_growth;
};

std::size_t count_gates(const Cell& cell, const GateContext& context);

// One finding for each budget that applies on this clock.
GateFindings check_budgets(const Cell& cell, const GateContext& context);

// What a change of `overhead` is a share of: 0 for one that is too small to have shares.
double overhead_scale(double overhead, double cost, Clock clock);

// `name` is `overhead`, or `slowdown` where that stands in for it. Both sides must have it.
GateFindings check_overhead(const Cell& cell, const BaselineCell& baseline, const std::string& name,
                            const GateContext& context, MetricChanges& changes);

// Of each metric that the baseline has too: `baseline`, `expected` and `change`.
MetricChanges changes_against(const Cell& cell, const BaselineCell& baseline, const GateContext& context);

// One finding for each gated metric and each counter that is gone. Completes the changes of the former.
GateFindings check_gates(const Cell& cell, const BaselineCell& baseline, const GateContext& context,
                         MetricChanges& changes);

// Whether the metric is gated, and worse than its baseline by more than the tolerance.
bool has_regressed(const Cell& cell, const std::string& metric);
// Whether any of its metrics has.
bool has_regressed(const Cell& cell);

}  // namespace tracegate
