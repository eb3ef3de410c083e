#pragma once

// On the instruction clock a traced cell has no paired control, and takes its overhead from the control's
// cell.

#include "model/cell.h"

namespace tracegate {

// Sets `overhead`, `slowdown` and `latency_overhead`, and may be called again once there is a `tracer_cost`.
void derive_overhead(Cell& traced, const Cell& control);

// Whether the difference of the two costs is too noisy to show a growth of a tenth, and counting the
// tracer's functions has not yet been tried.
bool needs_tracer_cost(const Cell& traced);

}  // namespace tracegate
