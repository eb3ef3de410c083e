#pragma once

#include "base/files.h"
#include "model/plan.h"

namespace tracegate {

// Where a workload's temporary folder goes. In a guest, one that needs a real file system gets ext4 on a loop
// device, which the first call makes and which lasts as long as the guest.
fs::path scratch_parent(const Workload& workload);

}  // namespace tracegate
