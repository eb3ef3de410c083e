#include "tracer/perf/perf_event.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "sys/machine.h"

namespace tracegate {
namespace {

using NamedEvents = std::vector<std::pair<std::string, PerfEvent>>;

NamedEvents named_events() {
  NamedEvents events;
  // Each list is in the order of the kernel's numbers; a space separates aliases.
  const auto add = [&](std::uint32_t type, const Strings& names) {
    for (std::uint64_t config = 0; config < names.size(); ++config) {
      for (const std::string& name : split(names[config])) events.push_back({name, {type, config}});
    }
  };
  add(PERF_TYPE_SOFTWARE, {"cpu-clock", "task-clock", "page-faults faults", "context-switches cs",
                           "cpu-migrations migrations", "minor-faults", "major-faults", "alignment-faults",
                           "emulation-faults", "dummy", "", "cgroup-switches"});
  add(PERF_TYPE_HARDWARE, {"cycles cpu-cycles", "instructions", "cache-references", "cache-misses",
                           "branches branch-instructions", "branch-misses", "bus-cycles",
                           "stalled-cycles-frontend idle-cycles-frontend",
                           "stalled-cycles-backend idle-cycles-backend", "ref-cycles"});

  constexpr auto caches = std::to_array({"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"});
  constexpr auto accesses = std::to_array({"loads", "stores", "prefetches"});
  constexpr auto misses = std::to_array({"load-misses", "store-misses", "prefetch-misses"});
  for (std::uint64_t cache = 0; cache < caches.size(); ++cache) {
    for (std::uint64_t operation = 0; operation < accesses.size(); ++operation) {
      const std::uint64_t config = cache | operation << 8;
      events.push_back(
          {fmt::format("{}-{}", caches[cache], accesses[operation]), {PERF_TYPE_HW_CACHE, config}});
      events.push_back({fmt::format("{}-{}", caches[cache], misses[operation]),
                        {PERF_TYPE_HW_CACHE, config | PERF_COUNT_HW_CACHE_RESULT_MISS << 16}});
    }
  }
  return events;
}

std::vector<fs::path> matching_folders(const fs::path& parent, const std::string& pattern) {
  if (pattern.find_first_of("*?[") == std::string::npos) return {parent / pattern};
  std::vector<fs::path> paths = list_folder(parent);
  std::erase_if(paths,
                [&](const fs::path& path) { return fnmatch(pattern.c_str(), path.filename().c_str(), 0); });
  return paths;
}

}  // namespace

bool PerfEvent::is_tracepoint() const {
  return type == PERF_TYPE_TRACEPOINT;
}

bool PerfEvent::needs_pmu() const {
  return type != PERF_TYPE_TRACEPOINT && type != PERF_TYPE_SOFTWARE;
}

std::optional<PerfEvent> parse_perf_event(std::string_view name) {
  const bool user_only = name.ends_with(":u");
  const bool kernel_only = name.ends_with(":k");
  if (user_only || kernel_only) name.remove_suffix(2);
  for (const auto& [known, event] : named_events()) {
    if (known == name) return PerfEvent{event.type, event.config, !kernel_only, !user_only};
  }
  // "read" is no raw event, though its letters are hexadecimal.
  const bool has_digit = name.find_first_of("0123456789") != std::string_view::npos;
  const auto raw = name.starts_with('r') && has_digit ? parse_unsigned(name.substr(1), 16) : std::nullopt;
  if (!raw) return std::nullopt;
  return PerfEvent{PERF_TYPE_RAW, *raw, !kernel_only, !user_only};
}

Strings perf_event_names() {
  Strings names;
  for (const auto& [name, event] : named_events()) names.push_back(name);
  return names;
}

NamedEvents find_tracepoints(const Tracefs& tracefs, std::string_view pattern) {
  const Strings parts = split(pattern, ":");
  NamedEvents found;
  for (const fs::path& system : matching_folders(tracefs.path() / "events", parts.at(0))) {
    // The records of the ftrace tracers are listed here too, but are no tracepoints.
    if (system.filename() == "ftrace") continue;
    for (const fs::path& event : matching_folders(system, parts.at(1))) {
      if (const auto id = parse_unsigned(trim(try_read_file(event / "id").value_or("")))) {
        found.push_back(
            {system.filename().string() + ":" + event.filename().string(), {PERF_TYPE_TRACEPOINT, *id}});
      }
    }
  }
  return found;
}

std::vector<CoreEvent> on_each_kind_of_core(const PerfEvent& event, const fs::path& pmus) {
  std::vector<CoreEvent> events;
  for (const fs::path& pmu : event.needs_pmu() ? list_folder(pmus) : std::vector<fs::path>()) {
    // Only the PMU of a core has this file. Those of other units have `cpumask`.
    const std::vector<int> cpus = parse_cpu_list(try_read_file(pmu / "cpus").value_or(""));
    const auto type = parse_unsigned(trim(try_read_file(pmu / "type").value_or("")));
    if (cpus.empty() || !type) continue;
    PerfEvent own = event;
    if (event.type == PERF_TYPE_RAW) {
      own.type = static_cast<std::uint32_t>(*type);
    } else {
      own.config |= *type << PERF_PMU_TYPE_SHIFT;
    }
    events.push_back({own, cpus});
  }
  return events.size() > 1 ? events : std::vector<CoreEvent>{{event}};
}

Fd open_perf_event(const PerfEvent& event, const PerfSubject& subject, int group_leader) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = event.type;
  attributes.config = event.config;
  attributes.exclude_user = !event.user;
  attributes.exclude_kernel = !event.kernel;
  attributes.inherit = subject.pid >= 0;
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  return Fd(static_cast<int>(syscall(SYS_perf_event_open, &attributes, subject.pid, subject.cpu, group_leader,
                                     PERF_FLAG_FD_CLOEXEC)));
}

PerfReading read_perf_event(const Fd& event) {
  PerfReading reading;
  if (read(event.get(), &reading, sizeof reading) != sizeof reading)
    throw SystemError("cannot read a counter");
  return reading;
}

Counter counter_between(const std::string& name, std::span<const PerfReading> before,
                        std::span<const PerfReading> after) {
  if (after.empty()) return {name, CounterState::not_supported};
  Counter counter{name};
  for (std::size_t i = 0; i < after.size(); ++i) {
    const std::uint64_t enabled = after[i].enabled_ns - before[i].enabled_ns;
    const std::uint64_t running = after[i].running_ns - before[i].running_ns;
    if (enabled > 0 && running == 0) return {name, CounterState::not_counted};
    const double share = running < enabled ? static_cast<double>(running) / static_cast<double>(enabled) : 1;
    counter.count += static_cast<double>(after[i].value - before[i].value) / share;
    counter.running_share = std::min(counter.running_share, share);
  }
  if (counter.running_share < 1) counter.state = CounterState::multiplexed;
  return counter;
}

}  // namespace tracegate
