#pragma once

#include <vector>

#include "cli/options.h"
#include "model/result.h"

namespace tracegate {

// Throws if QEMU or a kernel's image is missing. A run would take that for a kernel that does not boot, and
// git would skip every commit.
void require_kernels_at_hand(const std::vector<KernelChoice>& kernels);

// Also says what it tells git, and why.
int bisect_exit_code(const Result& result, const Options& options);

}  // namespace tracegate
