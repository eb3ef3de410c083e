#pragma once

// The kernel's allocations and frees on all CPUs, from its tracepoints. They go through perf events, which
// are quick to set up and leave ftrace to the cell's tracer.

#include <functional>
#include <list>

#include "agent/memory/ledger.h"
#include "tracefs/ring_buffer.h"
#include "tracer/perf/sample_buffer.h"

namespace tracegate {

class KmemTrace {
 public:
  // Throws Unsupported if the kernel has no such events, or forbids them. Stacks take ten times as long.
  KmemTrace(bool with_stacks, std::uint64_t buffer_kb);

  // Nothing if events were lost.
  std::optional<std::vector<AllocationSite>> record(const std::function<void()>& work);

 private:
  struct Kind {
    MemoryEvent::Pool pool;
    bool is_free;
    EventFormat format;
    const RecordField* place = nullptr;
    const RecordField* amount = nullptr;
    const RecordField* caller = nullptr;
    const RecordField* cache = nullptr;
  };

  void add_kind(const Tracefs& tracefs, const char* name, MemoryEvent::Pool pool, bool is_free);
  MemoryEvent read_event(std::string_view sample) const;

  bool with_stacks_;
  std::list<Kind> kinds_;
  std::vector<Fd> events_;
  std::vector<int> leaders_;  // one for each CPU
  std::list<SampleBuffer> buffers_;
};

}  // namespace tracegate
