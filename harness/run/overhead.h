#pragma once

// On the instruction clock a traced cell has no paired control, and takes its overhead from the control's
// cell.

#include "model/cell.h"

namespace tracegate {

// Sets `overhead`, `slowdown` and `latency_overhead`, and may be called again once there is a `tracer_cost`.
void derive_overhead(Cell& traced, const Cell& control);

}  // namespace tracegate
