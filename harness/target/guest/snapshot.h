#pragma once

#include <chrono>
#include <string>

#include "cache/cache.h"
#include "target/guest/qemu.h"

namespace tracegate {

// A guest that has booted and settled, as a file from which every cell starts.
class Snapshot {
 public:
  // From the cache if it is there and intact; else this boots the guest.
  Snapshot(const GuestConfig& config, const std::string& kernel_hash, const Cache& cache,
           std::chrono::milliseconds boot_limit, const std::string& boot_notice, const Notify& notify);

  // From the start of the file. Works even if the cache has been cleared since.
  Fd reopen() const;

 private:
  Fd file_;
};

}  // namespace tracegate
