#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "workload/builtins.h"
#include "workload/driver.h"

namespace tracegate {

// One operation is the first write to an anonymous page. Giving the pages back in batches is included.
void page_fault_benchmark(benchmark::State& state, Driver& driver) {
  const auto page_size = static_cast<std::size_t>(getpagesize());
  const std::size_t size = pages_per_batch * page_size;
  // Within one page table, wherever the mapping lands; a second table would add to the cost.
  const std::size_t alignment = 2 * size;
  void* const mapping =
      mmap(nullptr, size + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  must(mapping != MAP_FAILED, "mmap");
  // Fails, harmlessly, on a kernel without huge pages.
  madvise(mapping, size + alignment, MADV_NOHUGEPAGE);
  char* const pages = static_cast<char*>(mapping) + -reinterpret_cast<std::uintptr_t>(mapping) % alignment;

  driver.repeat(state, [=, offset = std::size_t{0}]() mutable {
    *static_cast<volatile char*>(pages + offset) = 1;
    offset += page_size;
    if (offset < size) return;
    must(madvise(pages, size, MADV_DONTNEED) == 0, "madvise");
    offset = 0;
  });
  munmap(mapping, size + alignment);
}

void mmap_benchmark(benchmark::State& state, Driver& driver) {
  // Whether a huge page fits would depend on where the mapping lands.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  driver.repeat(state, [size = driver.size(), page_size = static_cast<std::size_t>(getpagesize())] {
    void* const mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    must(mapping != MAP_FAILED, "mmap");
    for (std::size_t offset = 0; offset < size; offset += page_size) {
      static_cast<volatile char*>(mapping)[offset] = 1;
    }
    must(munmap(mapping, size) == 0, "munmap");
  });
}

}  // namespace tracegate
