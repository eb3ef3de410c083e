#pragma once

#include <string>
#include <vector>

#include "judge/gate/own_program.h"
#include "model/baseline.h"
#include "model/machine_profile.h"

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
  std::optional<OwnProgramGrowth> own_program_growth;
  const MachineProfile* machine = nullptr;
};

std::size_t count_gates(const Cell& cell, const GateContext& context);

// One finding for each budget that applies on this clock.
GateFindings check_budgets(const Cell& cell, const GateContext& context);

// The tolerance that the scenario has written for a metric. One for instructions or time holds for cycles
// too.
std::optional<double> written_tolerance(const Gate& gate, const std::string& name);

// `cycle_names` if the metric is one of them, else `counted_names`.
const CostNames& names_around(const std::string& name);

// An estimated overhead may always grow by this much, which is a few instructions.
inline constexpr double finest_cycles = 2;

// What a change of the overhead `name` is a share of: 0 for one that is too small to have shares.
double overhead_scale(const std::string& name, double overhead, double cost, Clock clock);

// `name` is `overhead`, `cycles_overhead`, or `slowdown` where that stands in. Both sides must have it.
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
