#pragma once

// By default an overhead has two limits. It may grow by the tolerance, as a share of the whole cost, which
// is the tighter one for a heavy tracer. And it may grow by a tenth of itself, which is the tighter one for a
// light tracer on a heavy workload. A tolerance that is written for `overhead` takes the place of both.

#include "judge/gate/gates.h"

namespace tracegate {

// What a change of `overhead` is a share of: 0 for one that is too small to have shares.
double overhead_scale(double overhead, double cost, Clock clock);

// `name` is `overhead`, or `slowdown` where that stands in for it. Both sides must have it.
GateFindings check_overhead(const Cell& cell, const BaselineCell& baseline, const std::string& name,
                            const GateContext& circumstances, MetricChanges& changes);

}  // namespace tracegate
