#pragma once

#include "model/result.h"
#include "target/bundle.h"

namespace tracegate {

// The programs and files that a scenario's workload needs in a guest.
void carry_workload(const Scenario& scenario, Bundle& bundle);

// Adds to the cell's set-up and contents. What is at its default is left out.
void describe_workload(const Scenario& scenario, Cell& cell);

}  // namespace tracegate
