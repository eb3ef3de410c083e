#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/text.h"
#include "model/observation.h"
#include "tracefs/tracefs.h"

namespace tracegate {

// An event as perf_event_open takes it.
struct PerfEvent {
  std::uint32_t type = 0;
  std::uint64_t config = 0;
  bool user = true;
  bool kernel = true;

  bool is_tracepoint() const;
  bool needs_pmu() const;
};

// A software, hardware or cache event by perf's name for it, or a raw one as rNNN; each may end in :u or :k.
std::optional<PerfEvent> parse_perf_event(std::string_view name);
Strings perf_event_names();

// The tracepoints that match "system:event", in which both parts may be globs, with their full names.
std::vector<std::pair<std::string, PerfEvent>> find_tracepoints(const Tracefs& tracefs,
                                                                std::string_view pattern);

// An event as one kind of core counts it.
struct CoreEvent {
  PerfEvent event;
  std::vector<int> cpus;  // empty: all

  bool is_on(int cpu) const { return cpus.empty() || std::ranges::count(cpus, cpu) > 0; }
};
// A hybrid CPU has a PMU for each kind of core, and a plain hardware event counts on only one of them.
// Anywhere else, and for other events, this gives the event itself. `pmus` is where sysfs lists them.
std::vector<CoreEvent> on_each_kind_of_core(const PerfEvent& event,
                                            const fs::path& pmus = "/sys/bus/event_source/devices");

struct PerfReading {
  std::uint64_t value = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;
};

// Whom an event counts: a process and the children that it starts from then on, or all on one CPU.
struct PerfSubject {
  pid_t pid = -1;
  int cpu = -1;
};

// Counting from the start. Not open, with errno set, on failure.
Fd open_perf_event(const PerfEvent& event, const PerfSubject& subject, int group_leader = -1);
PerfReading read_perf_event(const Fd& event);

// One event's count between two sets of readings, each with one entry for every CPU or process counted.
// Where the event had to share the PMU, the count is scaled to the whole time and flagged.
Counter counter_between(const std::string& name, std::span<const PerfReading> before,
                        std::span<const PerfReading> after);

}  // namespace tracegate
