#include "agent/memory/memory_pass.h"

#include <fmt/format.h>

#include <cmath>
#include <thread>
#include <utility>

#include "agent/memory/census.h"
#include "agent/memory/kmem_trace.h"
#include "agent/memory/slab_objects.h"
#include "base/error.h"
#include "model/stacks.h"
#include "sys/machine.h"
#include "workload/bare.h"

namespace tracegate {
namespace {

using Sites = std::vector<AllocationSite>;

// Fewer objects or pages than this in one pass are what caches and batches come to hold by chance.
constexpr std::int64_t least_leak = 8;

std::string kmalloc_cache(std::uint64_t bytes) {
  constexpr std::uint64_t largest = 8192;
  if (bytes > largest) return pages_pool;
  return bytes % 1024 == 0 ? fmt::format("kmalloc-{}k", bytes / 1024) : fmt::format("kmalloc-{}", bytes);
}

// Those for cgroups, for reclaimable objects and against heap sprays go under the plain name.
std::string plain_cache_name(const std::string& cache) {
  return cache.starts_with("kmalloc-") ? "kmalloc" + cache.substr(cache.rfind('-')) : cache;
}

bool is_of_allocator(const std::string& function) {
  const Strings parts{"kmalloc",
                      "kvmalloc",
                      "krealloc",
                      "vmalloc",
                      "vzalloc",
                      "kmemdup",
                      "kstrdup",
                      "memdup_user",
                      "kmem_cache_alloc",
                      "alloc_pages",
                      "alloc_frozen_pages",
                      "folio_alloc",
                      "alloc_folio",
                      "get_free_page",
                      "get_zeroed_page",
                      "pcpu_alloc",
                      "alloc_percpu",
                      "trace_",
                      "get_vm_area",
                      "alloc_vmap_area"};
  return std::ranges::any_of(parts, [&](const std::string& part) { return contains(function, part); });
}

class MemoryPass {
 public:
  MemoryPass(Bench& bench, MeasuredProcess& process)
      : symbols_(bench.symbols),
        process_(process),
        is_builtin_(!bench.request.workload.builtin.empty()),
        repetitions_(std::min<std::uint64_t>(process.repetitions_per_round(), pages_per_batch)) {}

  MemoryUse count() {
    Sites empty;
    const Sites sites = trace(false, &empty);
    use_.operations = repetitions_ * process_.operations_per_repetition();
    std::map<std::string, std::map<std::string, double>> by_function;
    std::map<std::string, std::int64_t> left;
    for (const auto& [side, sign] : {std::pair(&sites, 1), std::pair(&std::as_const(empty), -1)}) {
      for (const AllocationSite& site : *side) {
        const std::string pool = pool_of(site.first);
        by_function[pool][allocator_of(site.first)] +=
            sign * per_operation(site.allocations * site.first.bytes);
        left[pool] += sign * static_cast<std::int64_t>(site.left);
      }
    }
    for (const auto& [pool, functions] : by_function) {
      const double bytes = std::round(total_of(functions));
      if (bytes > 0) use_.pools[pool] = {.allocated = bytes, .allocated_by = largest_in(functions)};
    }
    if (std::ranges::any_of(left, [](const auto& pool) { return pool.second >= least_leak; }))
      find_leaks(left);
    return use_;
  }

 private:
  double per_operation(std::uint64_t bytes) const {
    return static_cast<double>(bytes) / static_cast<double>(use_.operations);
  }

  static std::string largest_in(const Costs& amounts) {
    const auto largest = std::ranges::max_element(amounts, {}, &Costs::value_type::second);
    return largest == amounts.end() ? "" : largest->first;
  }

  // Long enough for grace periods that follow each other.
  void run(std::uint64_t repetitions) {
    process_.observe([&] { process_.run(repetitions); });
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }

  // Clearing a buffer takes time, so the first is small. `empty` gets what the harness allocates.
  Sites trace(bool with_stacks, Sites* empty = nullptr) {
    constexpr std::uint64_t most_kb = 128 << 10;
    for (std::uint64_t kb = is_builtin_ && !with_stacks ? 2 << 10 : 8 << 10; kb <= most_kb; kb *= 4) {
      KmemTrace events(with_stacks, kb);
      // The agent's own first steps here take page faults.
      events.record([&] { run(0); });
      if (empty != nullptr) *empty = events.record([&] { run(0); }).value_or(Sites());
      if (const std::optional<Sites> sites = events.record([&] { run(repetitions_); })) return *sites;
    }
    throw Unsupported("one run allocates and frees too often; make it shorter");
  }

  // Before Linux 6.18 a cache is named only when an object is freed, and before 5.12 never.
  std::string pool_of(const MemoryEvent& allocation) {
    using enum MemoryEvent::Pool;
    if (allocation.pool == pages) return pages_pool;
    if (allocation.pool == per_cpu) return per_cpu_pool;
    if (allocation.pool == kmalloc) return kmalloc_cache(allocation.bytes);
    if (!allocation.cache.empty()) return allocation.cache;
    if (const std::string cache = cache_around(allocation); !cache.empty()) return cache;
    if (caches_.empty()) caches_ = count_slabs();
    Strings of_that_size;
    for (const auto& [name, count] : caches_) {
      if (std::cmp_equal(count.item_size, allocation.bytes) && !contains(name, "kmalloc-"))
        of_that_size.push_back(name);
    }
    return of_that_size.size() == 1 ? of_that_size[0] : fmt::format("a cache of {} bytes", allocation.bytes);
  }

  // Objects that are freed in bulk never name their cache, but their slab mostly remains.
  std::string cache_around(const MemoryEvent& allocation) {
    if (!KernelMemory::is_readable()) return "";
    if (!slabs_) slabs_.emplace(memory_.emplace(), symbols_);
    const std::optional<SlabObject> object = slabs_->at(allocation.place);
    return object && object->address == allocation.place && object->size == allocation.bytes ? object->cache
                                                                                             : "";
  }

  std::string allocator_of(const MemoryEvent& allocation) {
    std::string function;
    for (const std::uint64_t address : allocation.stack) {
      function = symbols_.function_at(address - 1).value_or("");
      if (!is_of_allocator(function)) break;
    }
    return function;
  }

  // A leak recurs in every pass, and what a cache gains by chance does not.
  Census recurring_growth() {
    constexpr unsigned passes = 3;
    take_census();
    Census before = take_census();
    Census growth;
    for (unsigned pass = 0; pass < passes && (pass == 0 || !growth.empty()); ++pass) {
      run(repetitions_);
      const Census after = take_census();
      if (pass == 0) growth = after;
      for (auto& [pool, count] : growth) {
        const std::int64_t more = after.contains(pool) ? after.at(pool).items - before[pool].items : 0;
        count.items = pass == 0 ? more : std::min(count.items, more);
      }
      std::erase_if(growth, [](const auto& pool) { return pool.second.items < least_leak; });
      before = after;
    }
    return growth;
  }

  void find_leaks(const std::map<std::string, std::int64_t>& left) {
    const Census growth = recurring_growth();
    // Per-CPU memory has no count of its own, but is never freed in bulk.
    const bool leaks_per_cpu = left.contains(per_cpu_pool) && left.at(per_cpu_pool) >= least_leak;
    if (growth.empty() && !leaks_per_cpu) return;
    const Sites sites = trace(true);
    const auto leakers = [&](const std::string& pool, std::int64_t size) {
      Costs bytes;
      for (const AllocationSite& site : sites) {
        const std::string own = site.left > 0 ? pool_of(site.first) : "";
        if (own == pool || own == fmt::format("a cache of {} bytes", size))
          bytes[allocator_of(site.first)] += per_operation(site.left * site.first.bytes);
      }
      return bytes;
    };
    for (const auto& [cache, count] : growth) {
      PoolUse& pool = use_.pools[plain_cache_name(cache)];
      pool.retained += std::round(per_operation(count.items * count.item_size));
      pool.retained_by = largest_in(leakers(plain_cache_name(cache), count.item_size));
    }
    if (const Costs bytes = leakers(per_cpu_pool, 0); leaks_per_cpu && !bytes.empty()) {
      use_.pools[per_cpu_pool].retained = std::round(total_of(bytes));
      use_.pools[per_cpu_pool].retained_by = largest_in(bytes);
    }
  }

  KernelSymbols& symbols_;
  MeasuredProcess& process_;
  bool is_builtin_;
  std::uint64_t repetitions_;
  Census caches_;
  std::optional<KernelMemory> memory_;
  std::optional<SlabObjects> slabs_;
  MemoryUse use_;
};

}  // namespace

void count_memory(Bench& bench, MeasuredProcess& process) {
  try {
    require_usual_pages();
    bench.measurement.memory = MemoryPass(bench, process).count();
  } catch (const Unsupported& error) {
    bench.measurement.warnings.push_back(std::string("kernel memory was not counted: ") + error.what());
  }
}

}  // namespace tracegate
