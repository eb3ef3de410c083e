#pragma once

// Which slab object holds an address. It needs no BTF, only what SLUB has kept since before 5.10: a cache's
// name lies just before its links in `slab_caches`, and one of the first words of a slab's page points to the
// cache.

#include <map>
#include <optional>

#include "sys/kernel_memory.h"
#include "sys/kernel_symbols.h"

namespace tracegate {

struct SlabObject {
  std::string cache;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  bool is_merged = false;  // the cache also serves other types, under their own names

  bool holds(std::uint64_t place) const { return place - address < size; }
};

class SlabObjects {
 public:
  SlabObjects(const KernelMemory& memory, KernelSymbols& symbols);

  std::optional<SlabObject> at(std::uint64_t address) const;

 private:
  std::string cache_at(std::uint64_t address) const;

  const KernelMemory& memory_;
  std::map<std::uint64_t, std::uint64_t> names_;  // their addresses, by that of the cache's links
};

// The names of all the caches that were merged into this one, as "PING|UNIX|UNIX-STREAM".
std::string names_of_merged(const std::string& cache);

// A number from /sys/kernel/slab/CACHE/; 0 if there is none.
std::uint64_t slab_attribute(const std::string& cache, const char* attribute);

}  // namespace tracegate
