#pragma once

#include <string>

#include "model/result.h"
#include "report/style.h"

namespace tracegate {

// The tables of the text report. Kernels that do not fit a wide terminal continue in a further block.

// Cost, overhead, change and verdict.
std::string render_costs(const Result& result, const Style& style);

// All that the tracers saw if the run is small, else totals and exceptions. Empty if nothing was measured.
std::string render_observations(const Result& result, const Style& style);

}  // namespace tracegate
