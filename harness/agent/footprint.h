#pragma once

#include "agent/measured_process.h"

namespace tracegate {

// Fills the measurement's gauges with the footprint of the cell's tracer, and nothing else.
void measure_footprint(Bench& bench);

}  // namespace tracegate
