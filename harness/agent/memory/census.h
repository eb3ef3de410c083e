#pragma once

// The memory that the kernel holds, by the allocators' own counts.

#include <cstdint>
#include <map>
#include <string>

namespace tracegate {

struct PoolCount {
  std::int64_t items = 0;
  std::int64_t item_size = 0;
};
// By the names of MemoryUse::pools. Only differences mean anything.
using Census = std::map<std::string, PoolCount>;

// As the slab caches stand, with the free objects that each CPU keeps at hand. Empty without /proc/slabinfo.
Census count_slabs();

// First has the kernel give back all that it can, which takes some seconds of idle time. For a guest only.
Census take_census();

}  // namespace tracegate
