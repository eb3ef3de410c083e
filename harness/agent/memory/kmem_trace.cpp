#include "agent/memory/kmem_trace.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/native.h"
#include "base/error.h"
#include "sys/machine.h"

namespace tracegate {
namespace {

using Pool = MemoryEvent::Pool;

// A sample is its header, its time, any call chain, and the event's record.
std::uint64_t time_of_sample(const std::string& sample) {
  return field_at<std::uint64_t>(sample, sizeof(perf_event_header));
}

Fd open_kmem_event(std::uint64_t id, int cpu, int leader, bool with_stack) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_TRACEPOINT;
  attributes.config = id;
  attributes.sample_period = 1;
  // With the period in each sample, the kernel never holds them back.
  attributes.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
  if (with_stack) attributes.sample_type |= PERF_SAMPLE_CALLCHAIN;
  attributes.exclude_callchain_user = 1;
  attributes.sample_max_stack = 12;
  attributes.disabled = leader < 0;
  Fd event(
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, -1, cpu, leader, PERF_FLAG_FD_CLOEXEC)));
  if (!event) throw Unsupported("its tracepoints cannot be opened as perf events: " + errno_text(errno));
  return event;
}

}  // namespace

void KmemTrace::add_kind(const Tracefs& tracefs, const char* name, Pool pool, bool is_free) {
  if (!tracefs.has(fs::path("events") / name)) return;
  Kind& kind = kinds_.emplace_back(Kind{pool, is_free, EventFormat(tracefs, name)});
  const EventFormat& format = kind.format;
  kind.place = &format.field(pool == Pool::pages ? "pfn" : "ptr");
  kind.amount = format.find(pool == Pool::pages ? "order" : pool == Pool::per_cpu ? "size" : "bytes_alloc");
  kind.caller = format.find("call_site");
  kind.cache = format.find("name");
}

KmemTrace::KmemTrace(bool with_stacks, std::uint64_t buffer_kb) : with_stacks_(with_stacks) {
  const Tracefs tracefs = Tracefs::open();
  tracefs.require("events/kmem/kmalloc", "kmem events", "CONFIG_EVENT_TRACING");
  // The two that end in _node were folded into the others in Linux 6.1.
  for (const char* name : {"kmem/kmalloc", "kmem/kmalloc_node"})
    add_kind(tracefs, name, Pool::kmalloc, false);
  for (const char* name : {"kmem/kmem_cache_alloc", "kmem/kmem_cache_alloc_node"})
    add_kind(tracefs, name, Pool::cache, false);
  add_kind(tracefs, "kmem/kfree", Pool::kmalloc, true);
  add_kind(tracefs, "kmem/kmem_cache_free", Pool::cache, true);
  add_kind(tracefs, "kmem/mm_page_alloc", Pool::pages, false);
  add_kind(tracefs, "kmem/mm_page_free", Pool::pages, true);
  add_kind(tracefs, "percpu/percpu_alloc_percpu", Pool::per_cpu, false);
  add_kind(tracefs, "percpu/percpu_free_percpu", Pool::per_cpu, true);
  for (const int cpu : online_cpus()) {
    int leader = -1;
    for (const Kind& kind : kinds_) {
      const Fd& event = events_.emplace_back(open_kmem_event(kind.format.id(), cpu, leader, with_stacks));
      if (leader >= 0) {
        buffers_.back().share_with(event);
        continue;
      }
      leader = leaders_.emplace_back(event.get());
      buffers_.emplace_back(event, buffer_kb);
    }
  }
}

MemoryEvent KmemTrace::read_event(std::string_view sample) const {
  constexpr std::size_t word = sizeof(std::uint64_t);
  sample.remove_prefix(sizeof(perf_event_header) + 2 * word);
  std::vector<std::uint64_t> stack;
  if (with_stacks_) {
    const auto depth = field_at<std::uint64_t>(sample, 0);
    for (std::size_t i = 1; i <= depth; ++i) {
      if (const auto address = field_at<std::uint64_t>(sample, i * word); address < PERF_CONTEXT_MAX)
        stack.push_back(address);
    }
    sample = sample.substr((depth + 1) * word);
  }
  const TraceRecord record = std::as_bytes(std::span(sample.substr(sizeof(std::uint32_t))));
  const std::uint64_t id = EventFormat::id_of(record);
  const auto kind = std::ranges::find(kinds_, id, [](const Kind& one) { return one.format.id(); });
  if (kind == kinds_.end()) throw Error("the kernel sent an event that was not asked for");
  MemoryEvent event{kind->pool, kind->is_free, kind->place->read(record)};
  const std::uint64_t amount = kind->amount != nullptr ? kind->amount->read(record) : 0;
  event.bytes = kind->pool == Pool::pages     ? native::page_size << amount
                : kind->pool == Pool::per_cpu ? amount * leaders_.size()
                                              : amount;
  if (kind->cache != nullptr) event.cache = kind->cache->read_text(record).value_or("");
  if (kind->is_free) return event;
  if (!with_stacks_ && kind->caller != nullptr) stack.push_back(kind->caller->read(record));
  event.stack = std::move(stack);
  return event;
}

std::optional<std::vector<AllocationSite>> KmemTrace::record(const std::function<void()>& work) {
  for (const int leader : leaders_)
    checked(ioctl(leader, PERF_EVENT_IOC_ENABLE, 0), "cannot start to count memory");
  work();
  for (const int leader : leaders_)
    checked(ioctl(leader, PERF_EVENT_IOC_DISABLE, 0), "cannot stop counting memory");
  Strings samples;
  bool was_full = false;
  for (SampleBuffer& buffer : buffers_) {
    const auto known = static_cast<std::ptrdiff_t>(samples.size());
    was_full |= buffer.move_records_to(samples);
    std::ranges::inplace_merge(samples, samples.begin() + known, {}, time_of_sample);
  }
  if (was_full) return std::nullopt;
  MemoryLedger ledger;
  for (const std::string& sample : samples) {
    if (field_at<perf_event_header>(sample, 0).type != PERF_RECORD_SAMPLE) continue;
    const MemoryEvent event = read_event(sample);
    // An allocation that failed has no page.
    if (event.place != UINT64_MAX) ledger.add(event);
  }
  return ledger.sites();
}

}  // namespace tracegate
