#pragma once

#include "agent/trial.h"

namespace tracegate {

// Fills the measurement's gauges with the footprint of the cell's tracer, and nothing else.
void measure_footprint(Bench& bench);

}  // namespace tracegate
