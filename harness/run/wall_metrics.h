#pragma once

#include <vector>

#include "model/messages.h"

namespace tracegate {

// Gives the cell its speed, and each of its metrics an estimate. `further` holds, for each process, the
// metrics that the tracer or the workload reported.
void estimate_wall_metrics(Cell& cell, const Measurement& measured, const std::vector<Metrics>& further);

// For a metric that was measured apart from the cell's processes, with no reading of the speed.
void estimate_apart(Cell& cell, const std::string& name, const std::vector<double>& values);

}  // namespace tracegate
