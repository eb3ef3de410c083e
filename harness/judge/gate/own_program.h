#pragma once

// What a built-in does in user space is tracegate's and libc's, and no fault of the kernel. A baseline from
// another build is expected to differ by that much.

#include <optional>

#include "model/baseline.h"
#include "model/machine_profile.h"

namespace tracegate {

// How much more it comes to now.
struct OwnProgramGrowth {
  double instructions = 0;
  double cycles = 0;
  double cycles_overhead = 0;
};

struct CellAndBaseline {
  const Cell& now;
  const BaselineCell& before;
};

// Nothing unless the workload is a built-in, and both controls have a `user_cost`.
std::optional<OwnProgramGrowth> own_program_growth(CellAndBaseline cell, CellAndBaseline control,
                                                   const MachineProfile* machine);

}  // namespace tracegate
