#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmath>
#include <map>

#include "base/error.h"
#include "model/result.h"
#include "sys/machine.h"
#include "sys/privileges.h"
#include "tracer/perf/perf_event.h"
#include "tracer/tracer.h"

namespace tracegate {
namespace {

bool is_tracepoint_pattern(std::string_view name) {
  return !parse_perf_event(name) && std::count(name.begin(), name.end(), ':') == 1 &&
         split(name, ":").size() == 2 && name.find_first_of("/ ,") == std::string_view::npos &&
         !parse_perf_event(name.substr(0, name.find(':')));
}

// Returns if errno only says that the machine lacks this event.
void throw_unless_missing(std::string_view name, const PerfEvent& event, const PerfSubject& subject) {
  const int code = errno;
  if (code == ENOENT || code == EOPNOTSUPP || code == ENODEV || code == ENXIO || code == EINVAL) return;
  if (code == ENOSYS) throw KernelLacks("the kernel has no perf events (CONFIG_PERF_EVENTS)");
  if (code != EACCES && code != EPERM) throw SystemError(fmt::format("cannot open the event {}", name), code);
  throw Unsupported(fmt::format("cannot count {}: {}", name,
                                Privileges::of_this_process().perf_needs(event.kernel, subject.pid < 0)));
}

class PerfStat : public Tracer {
 public:
  explicit PerfStat(const Attachment& attachment) {
    for (const std::string& name : attachment.settings.texts("events")) add_events(name, attachment.warnings);
    // A glob over many CPUs needs more descriptors than the usual soft limit.
    if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
      limit.rlim_cur = limit.rlim_max;
      setrlimit(RLIMIT_NOFILE, &limit);
    }
    if (attachment.pid) {
      open_all({.pid = *attachment.pid});
    } else {
      for (const int cpu : online_cpus()) open_all({.cpu = cpu});
    }
    // A count from only some of the cores would pass for the whole.
    for (Event& event : events_) {
      if (event.is_missing) event.fds.clear();
    }
    if (std::all_of(events_.begin(), events_.end(), [](const Event& event) { return event.fds.empty(); })) {
      Strings reasons = attachment.warnings;
      for (const Event& event : events_) {
        if (event.code) reasons.push_back(fmt::format("the machine has no counter for '{}'", event.name));
      }
      if (std::ranges::all_of(events_, &Event::is_tracepoint)) throw KernelLacks(join(reasons, "\n"));
      throw Unsupported(join(reasons, "\n"));
    }
  }

  void start() override {
    for (Event& event : events_) event.at_start = read(event);
  }

  Observation stop() override {
    Observation observation;
    std::optional<double> tracepoint_hits;
    std::optional<double> first_count;
    for (const Event& event : events_) {
      const Counter counter = counter_between(event.name, event.at_start, read(event));
      observation.counters.push_back(counter);
      if (event.is_tracepoint) tracepoint_hits = tracepoint_hits.value_or(0) + counter.count;
      if (!first_count && counter.has_count()) first_count = counter.count;
    }
    observation.follows_time = !tracepoint_hits;
    observation.seen = std::llround(tracepoint_hits.value_or(first_count.value_or(0)));
    return observation;
  }

 private:
  struct Event {
    std::string name;
    std::optional<PerfEvent> code;  // unset if the kernel has no such tracepoint
    bool is_tracepoint = false;
    bool is_missing = false;           // on some CPU
    std::vector<std::vector<Fd>> fds;  // for each subject, one for each kind of core that it can run on
    std::vector<PerfReading> at_start;
  };

  void add_events(const std::string& name, Strings& warnings) {
    if (const auto code = parse_perf_event(name)) return add({name, code});
    const auto found = find_tracepoints(Tracefs::open(), name);
    for (const auto& [full_name, code] : found) add({full_name, code, true});
    if (!found.empty()) return;
    add({name, std::nullopt, true});
    warnings.push_back(describe_missing_tracepoint(name, split(Tracefs::open().read("available_events"))));
  }

  // Globs may overlap, and an event that is there twice would count each hit twice.
  void add(Event event) {
    if (std::ranges::count(events_, event.name, &Event::name) == 0) events_.push_back(std::move(event));
  }

  // Software events get a group of their own, since in a hardware group they would be multiplexed with it.
  // An event for which its group has no room starts the next one.
  void open_all(const PerfSubject& subject) {
    std::map<std::pair<bool, std::vector<int>>, int> leaders;
    for (Event& event : events_) {
      if (!event.code) continue;
      std::vector<Fd>& fds = event.fds.emplace_back();
      for (const CoreEvent& kind : on_each_kind_of_core(*event.code)) {
        if (subject.cpu >= 0 && !kind.is_on(subject.cpu)) continue;
        int& leader = leaders.try_emplace({kind.event.needs_pmu(), kind.cpus}, -1).first->second;
        Fd fd = leader < 0 ? Fd() : open_perf_event(kind.event, subject, leader);
        if (!fd) {
          fd = open_perf_event(kind.event, subject);
          if (!fd) throw_unless_missing(event.name, kind.event, subject);
          if (fd) leader = fd.get();
        }
        event.is_missing = event.is_missing || !fd;
        fds.push_back(std::move(fd));
      }
    }
  }

  // A process's event is enabled on every kind of core at once, and runs on the one that the process is on.
  static std::vector<PerfReading> read(const Event& event) {
    std::vector<PerfReading> readings;
    for (const std::vector<Fd>& fds : event.fds) {
      PerfReading& all = readings.emplace_back();
      for (const Fd& fd : fds) {
        const PerfReading kind = read_perf_event(fd);
        all.value += kind.value;
        all.enabled_ns = std::max(all.enabled_ns, kind.enabled_ns);
        all.running_ns += kind.running_ns;
      }
    }
    return readings;
  }

  std::vector<Event> events_;
};

std::optional<SettingProblem> check_perf_stat(const Settings& settings) {
  for (const std::string& name : settings.texts("events")) {
    if (parse_perf_event(name) || is_tracepoint_pattern(name)) continue;
    const auto near = nearest(name, perf_event_names());
    return SettingProblem{
        "events", name, fmt::format("unknown event '{}'", name),
        near ? fmt::format("did you mean '{}'?", *near)
             : "write one event a string: a name such as page-faults or cycles:u, a raw event such as r00c0, "
               "or a tracepoint such as sched:sched_switch"};
  }
  return std::nullopt;
}

bool perf_stat_reports(const Settings& settings, std::string_view name) {
  return is_metric_of_events(settings, metric::counter_prefix, name);
}

std::string examine_perf_stat() {
  const auto opens = [](std::string_view name) {
    const PerfEvent event = parse_perf_event(name).value();
    const PerfSubject self{.pid = getpid()};
    if (open_perf_event(event, self)) return true;
    throw_unless_missing(name, event, self);
    return false;
  };
  if (const Privileges held = Privileges::of_this_process();
      held.perf_event_paranoid == 2 && !held.perfmon && !held.sys_admin && opens("page-faults:u")) {
    return "only user space; for the kernel's share " + held.perf_needs(true, false);
  }
  if (!opens("page-faults")) throw KernelLacks("the kernel has no software events");
  return opens("instructions") ? "software and hardware counters"
                               : "software counters; no hardware counters, as there is no PMU";
}

}  // namespace

TracerType perf_stat_type() {
  return {{"perf-stat", {{"events", KeyType::texts, true}}, check_perf_stat, perf_stat_reports},
          attach_as<PerfStat>,
          examine_perf_stat};
}

}  // namespace tracegate
