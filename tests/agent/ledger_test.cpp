#include "agent/memory/ledger.h"

#include <gtest/gtest.h>

namespace tracegate {
namespace {

using Pool = MemoryEvent::Pool;

constexpr std::uint64_t direct_map = 0xffff'8880'0000'0000;

TEST(MemoryLedger, AFreeNamesTheCacheAndWhatIsAllocatedAgainWasFreed) {
  MemoryLedger ledger;
  for (const std::uint64_t offset : {0, 256, 512, 256})
    ledger.add({Pool::cache, false, direct_map + offset, 256, "", {1}});
  ledger.add({Pool::cache, true, direct_map, 0, "filp"});
  ledger.add({Pool::cache, true, direct_map + 4096, 0, "older"});
  const std::vector<AllocationSite> sites = ledger.sites();
  ASSERT_EQ(sites.size(), 1);
  EXPECT_EQ(sites[0].first.cache, "filp");
  EXPECT_EQ(sites[0].allocations, 4);
  EXPECT_EQ(sites[0].left, 2);
}

TEST(MemoryLedger, ASlabsPagesDoNotCountBesideItsObjects) {
  MemoryLedger ledger;
  for (const std::uint64_t page : {8, 10, 12}) ledger.add({Pool::pages, false, page, 8192});
  for (const std::uint64_t offset : {0, 1024})
    ledger.add({Pool::kmalloc, false, direct_map + 0x9000 + offset, 1024});
  for (const std::uint64_t page : {8, 10}) ledger.add({Pool::pages, true, page, 8192});
  const std::vector<AllocationSite> sites = ledger.sites();
  ASSERT_EQ(sites.size(), 2);
  EXPECT_EQ(sites[1].first.pool, Pool::pages);
  EXPECT_EQ(sites[1].allocations, 2);
  EXPECT_EQ(sites[1].left, 1);
}

}  // namespace
}  // namespace tracegate
