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

  // Of the largest stretch of RAM; all 0 if the kernel does not list it.
  struct Layout {
    std::uint64_t direct_map = 0;  // where the kernel has mapped it
    std::uint64_t size = 0;
    std::uint64_t page_array = 0;  // the `struct page` of its first page
  };
  static constexpr std::uint64_t page_record_size = 64;
  const Layout& layout() const { return layout_; }

 private:
  struct Segment {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::uint64_t offset = 0;
  };

  Fd core_;
  std::vector<Segment> segments_;
  Layout layout_;
};

}  // namespace tracegate
