#pragma once

// What an operation takes besides the CPU's time: cache lines that CPUs share, and kernel memory.

#include <cstdint>
#include <map>
#include <string>

#include "base/text.h"

namespace tracegate {

// What lies in some bytes of a guest's memory.
struct DataName {
  std::string data;          // "nr_files", "slab cache filp", "BPF map counts", "user memory"
  std::uint64_t offset = 0;  // of the first of those bytes, in the variable, object or value
  Strings members;           // where BTF tells
  bool is_lock = false;
};

// The bytes of one cache line that a workload uses.
struct LineBytes {
  std::uint64_t address = 0;
  std::uint64_t mask = 0;  // a bit for each
};

struct SharedLine {
  DataName name;
  double transfers = 0;           // for one operation
  bool is_false_sharing = false;  // no CPU touches the bytes that another writes
  Strings writers;                // functions, the busiest first
  Strings readers;
};

// Those of the kernel's image that lie in it.
Strings variables_in(const SharedLine& line);

// A cell lists no more than its hottest, and further ones of variables.
inline constexpr std::size_t most_shared_lines = 100;

// "slab cache files_cache (file_lock, next_fd)", "nr_files+8"
std::string describe(const DataName& name);
// "a lock", "true sharing" or "false sharing".
const char* kind_of_sharing(const SharedLine& line);

// Stand beside the names of slab caches.
inline constexpr const char* pages_pool = "pages";
inline constexpr const char* per_cpu_pool = "per-CPU";

// In bytes for one operation.
struct PoolUse {
  double allocated = 0;
  double retained = 0;
  std::string allocated_by;  // the function that takes most
  std::string retained_by;
};

struct MemoryUse {
  std::uint64_t operations = 0;  // over which it was counted
  std::map<std::string, PoolUse> pools;

  double total(double PoolUse::*part) const;
};

}  // namespace tracegate
