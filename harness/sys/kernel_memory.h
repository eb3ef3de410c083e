#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fd.h"

namespace tracegate {

// The running kernel's memory, through /proc/kcore.
class KernelMemory {
 public:
  // False if the kernel has no such file, or forbids it. The constructor then throws.
  static bool is_readable();
  KernelMemory();

  // Empty if nothing lies there.
  std::string read(std::uint64_t address, std::uint64_t size) const;
  // Zeros if nothing lies there.
  std::vector<std::uint64_t> words(std::uint64_t address, std::size_t count) const;
  std::uint64_t word(std::uint64_t address) const { return words(address, 1)[0]; }

 private:
  struct Segment {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::uint64_t offset = 0;
  };

  Fd core_;
  std::vector<Segment> segments_;
};

}  // namespace tracegate
