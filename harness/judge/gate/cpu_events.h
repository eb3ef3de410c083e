#pragma once

#include "model/baseline.h"
#include "model/machine_profile.h"

namespace tracegate {

// The events behind a change of `cycles` or `cycles_overhead`, dearest first, as in "+1 locked operation in
// vfs_write: about +18 cycles". Both sides must have that metric.
Strings changed_events(const Cell& cell, const BaselineCell& baseline, const std::string& metric_name,
                       const MachineProfile& machine);

}  // namespace tracegate
