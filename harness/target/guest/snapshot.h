#pragma once

#include <chrono>
#include <string>

#include "cache/cache.h"
#include "target/guest/qemu.h"

namespace tracegate {

// A guest that has booted and settled, as a file from which every cell starts. It comes from the cache if it
// is there and intact; else this boots the guest. The descriptor stays good even if the cache is cleared.
Fd open_snapshot(const GuestConfig& config, const std::string& kernel_hash, const Cache& cache,
                 std::chrono::milliseconds boot_limit, const std::string& boot_notice, const Notify& notify);

}  // namespace tracegate
