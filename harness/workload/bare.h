#pragma once

// What the kernel does to fork, map or fault depends on the address space of the process: how many mappings
// it has, and which pages. In tracegate-workload that is decided by the compiler and the libraries. So these
// built-ins go on in tracegate-bare, which has no libraries and lays out its own.

#include <cstdint>

namespace tracegate {

inline constexpr const char* bare_program = "tracegate-bare";

enum class BareLoop : std::uint64_t {
  none,
  fork,
  thread,
  mmap,
  page_fault,
  huge_fault,
  mprotect,
  brk,
  // These map the file of BarePlan::file_fd.
  file_fault,
  shared_fault,
  cow_fault,
  munmap,
};

constexpr bool maps_a_file(BareLoop loop) {
  return loop >= BareLoop::file_fault;
}

// The program reads this from the descriptor after order_fd. It then answers the order to set up.
struct BarePlan {
  static constexpr int fd = 4;
  static constexpr int file_fd = 5;  // all in the page cache
  static constexpr std::uint64_t most_workers = 64;

  BareLoop loop = BareLoop::none;
  std::uint64_t size = 0;
  std::uint64_t workers = 1;
  bool as_processes = false;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a hardened std::array calls into its library
  std::uint16_t cpus[most_workers] = {};  // of each worker, if there are several

  // Each worker maps a part of its own. The first to map a page pays more, so workers that shared pages would
  // cost more or less with the turns that they take.
  std::uint64_t file_stride() const {
    constexpr std::uint64_t alignment = 64 << 10;  // of the pages that one fault maps
    return size + -size % alignment;
  }
};

// `page-fault` gives its pages back so many at a time.
inline constexpr std::uint64_t pages_per_batch = 256;

}  // namespace tracegate
