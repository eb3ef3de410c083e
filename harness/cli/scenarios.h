#pragma once

#include <vector>

#include "cli/options.h"
#include "model/plan.h"

namespace tracegate {

// Those that the arguments name, or else the default suite, with the tracers that --tracer picks.
std::vector<Scenario> choose_scenarios(const Options& options);

bool is_shipped(const Scenario& scenario);

}  // namespace tracegate
