#pragma once

// The gates on `resource_metrics`.

#include "model/baseline.h"

namespace tracegate {

// Whether the name stands for one of them in this cell, and not for a metric of the scenario's own.
bool is_resource(const Cell& cell, const std::string& name);

double usual_resource_tolerance(const Cell& cell, const std::string& name);
// It may always move by this much: from 0, any share would allow nothing.
double resource_floor(const Cell& cell, const std::string& name);

// A reason to fail that the total of a cell with many shared lines would hide, or "".
std::string newly_shared_line(const Cell& cell, const BaselineCell& baseline);

// The lines or pools that account for the metric's change, a phrase for each.
Strings changed_resources(const Cell& cell, const BaselineCell& baseline, const std::string& name);

}  // namespace tracegate
