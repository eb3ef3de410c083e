#pragma once

// Pairs the kernel's allocations with their frees.
//
// The tracepoints miss bulk allocations and bulk frees, which kfree_rcu() makes, so what is left here may
// have been freed after all. It tells where to look for a leak, and the allocators' own counts tell whether
// it is one.

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

namespace tracegate {

struct MemoryEvent {
  enum class Pool : std::uint8_t { kmalloc, cache, pages, per_cpu };
  Pool pool = Pool::kmalloc;
  bool is_free = false;
  std::uint64_t place = 0;  // an address, or a page's number
  std::uint64_t bytes = 0;
  std::string cache;                 // where the kernel tells it
  std::vector<std::uint64_t> stack;  // the innermost first; it may be only the caller, or empty
};

// All allocations of one size from one place.
struct AllocationSite {
  MemoryEvent first;
  std::uint64_t allocations = 0;
  std::uint64_t left = 0;  // not seen to be freed
};

class MemoryLedger {
 public:
  // In the order in which they happened.
  void add(const MemoryEvent& event);
  // Pages that hold slab objects are left out, since the objects count.
  std::vector<AllocationSite> sites() const;

 private:
  struct Pages {
    AllocationSite* site = nullptr;
    std::uint64_t count = 0;
    bool is_slab = false;
  };

  void add_pages(const MemoryEvent& event);
  void add_object(const MemoryEvent& event);
  AllocationSite& count_at_site(const MemoryEvent& event);

  std::map<std::tuple<MemoryEvent::Pool, std::uint64_t, std::vector<std::uint64_t>>, AllocationSite> sites_;
  std::unordered_map<std::uint64_t, AllocationSite*> objects_;
  std::map<std::uint64_t, Pages> pages_;
};

}  // namespace tracegate
