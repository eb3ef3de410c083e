#include "agent/memory/ledger.h"

#include <utility>

#include "arch/native.h"

namespace tracegate {
namespace {

// The direct map starts on a multiple of 1 GiB, which is all the memory of a guest. So this much of a page's
// number shows in the addresses in it.
constexpr std::uint64_t told_pages = (std::uint64_t{1} << 30) / native::page_size;

}  // namespace

void MemoryLedger::add(const MemoryEvent& event) {
  if (event.pool == MemoryEvent::Pool::pages) return add_pages(event);
  if (event.place != 0) add_object(event);
}

AllocationSite& MemoryLedger::count_at_site(const MemoryEvent& event) {
  AllocationSite& site = sites_[{event.pool, event.bytes, event.stack}];
  if (site.first.bytes == 0) site.first = event;
  ++site.allocations;
  ++site.left;
  return site;
}

// What is allocated again has been freed.
void MemoryLedger::add_pages(const MemoryEvent& event) {
  const std::uint64_t first = event.place % told_pages;
  if (const auto old = pages_.extract(first); old && !old.mapped().is_slab) --old.mapped().site->left;
  if (!event.is_free) pages_[first] = {&count_at_site(event), event.bytes / native::page_size};
}

void MemoryLedger::add_object(const MemoryEvent& event) {
  if (const auto old = objects_.extract(event.place)) {
    AllocationSite& site = *old.mapped();
    --site.left;
    if (event.is_free && site.first.cache.empty()) site.first.cache = event.cache;
  }
  if (event.is_free || event.bytes == 0) return;
  objects_[event.place] = &count_at_site(event);

  const std::uint64_t page = event.place / native::page_size % told_pages;
  auto around = pages_.upper_bound(page);
  if (event.pool == MemoryEvent::Pool::per_cpu || around == pages_.begin()) return;
  Pages& pages = (--around)->second;
  if (page - around->first >= pages.count || std::exchange(pages.is_slab, true)) return;
  --pages.site->allocations;
  --pages.site->left;
}

std::vector<AllocationSite> MemoryLedger::sites() const {
  std::vector<AllocationSite> all;
  for (const auto& [key, site] : sites_) {
    if (site.allocations > 0) all.push_back(site);
  }
  return all;
}

}  // namespace tracegate
