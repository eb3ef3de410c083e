#include "tracer/ftrace/trace_events.h"

#include <fmt/format.h>

#include <set>

#include "base/error.h"
#include "tracefs/kprobe_profile.h"

namespace tracegate {

EventRecorder::EventRecorder(const Tracefs& top, const Strings& events, const Attachment& attachment,
                             Undo& undo)
    : buffer_(top.make_instance(undo), attachment, undo), counts_(events.size()) {
  const Tracefs& instance = buffer_.files();
  watch_events_of(attachment.pid, instance);
  for (const std::string& event : events) {
    const fs::path folder = fs::path("events") / event;
    index_by_id_.emplace(parse_unsigned(trim(instance.read(folder / "id"))).value(), index_by_id_.size());
    if (attachment.settings.has("filter"))
      instance.write(folder / "filter", attachment.settings.text("filter"));
    instance.write(folder / "enable", "1");
  }
}

Observation EventRecorder::stop() {
  buffer_.stop();
  Observation observation{.trace = buffer_.first_lines()};
  std::fill(counts_.begin(), counts_.end(), 0);
  std::uint64_t records = 0;
  observation.lost = buffer_.drain([&](TraceRecord record) {
    ++records;
    const auto known = index_by_id_.find(EventFormat::id_of(record));
    if (known == index_by_id_.end()) return;
    ++counts_[known->second];
    ++observation.seen;
  });
  // With an option such as stacktrace an event leaves several records, and the kernel counts those.
  if (observation.seen > 0 && records > observation.seen) estimate_lost_events(observation, records);
  return observation;
}

Strings find_events(const Tracefs& top, const Strings& patterns) {
  std::set<std::string> events;
  Strings available;
  for (const std::string& pattern : patterns) {
    const std::string folder = replace_all(pattern, ":", "/");
    if (top.has(fs::path("events") / folder / "enable")) {
      events.insert(folder);
      continue;
    }
    if (pattern.starts_with("syscalls:")) {
      top.require("events/syscalls", "events for single system calls", "CONFIG_FTRACE_SYSCALLS");
    }
    if (available.empty()) available = split(top.read("available_events"));
    bool matched = false;
    for (const std::string& event : available) {
      if (!matches_glob(event, pattern)) continue;
      events.insert(replace_all(event, ":", "/"));
      matched = true;
    }
    if (!matched) throw Error(describe_missing_tracepoint(pattern, available));
  }
  return {events.begin(), events.end()};
}

bool is_event_pattern(std::string_view text, bool allow_globs) {
  const std::size_t colon = text.find(':');
  const auto fits = [&](std::string_view part) {
    // Names may start with a digit or have a hyphen, as in 9p and xhci-hcd.
    std::string word = "_" + std::string(part);
    std::erase(word, '-');
    return !part.empty() && !contains(part, ".") && is_function_name(word, allow_globs);
  };
  return colon != std::string_view::npos && fits(text.substr(0, colon)) && fits(text.substr(colon + 1));
}

std::optional<SettingProblem> check_event_list(const Settings& settings, const char* key) {
  for (const std::string& event : settings.texts(key)) {
    if (is_event_pattern(event, true)) continue;
    return SettingProblem{key, event, fmt::format("'{}' is not a tracepoint", event),
                          R"(write SYSTEM:EVENT, as in ["sched:sched_switch", "syscalls:sys_enter_*"])"};
  }
  return std::nullopt;
}

std::optional<SettingProblem> check_fetch_keys(const Settings& settings) {
  for (const std::string& argument : settings.texts("arguments")) {
    if (argument.find_first_of(" \t\r\n#") == std::string::npos) continue;
    return SettingProblem{"arguments", argument,
                          fmt::format("'{}' is not one fetch argument", printable(argument)),
                          R"(write one a string, as in ["size=$arg3:u64", "name=+0(%si):string"])"};
  }
  if (contains(settings.text("filter"), "\n"))
    return SettingProblem{"filter", "", "'filter' must be one line"};
  return check_buffer_keys(settings);
}

std::string return_probe_kind(std::optional<std::int64_t> maxactive) {
  return maxactive ? fmt::format("r{}", *maxactive) : "r";
}

std::string function_at_place(std::string_view place) {
  if (const std::size_t colon = place.find(':'); colon != std::string_view::npos) {
    if (!is_identifier(place.substr(0, colon))) return "";
    place.remove_prefix(colon + 1);
  }
  const std::size_t plus = place.find('+');
  if (plus != std::string_view::npos && !parse_number(place.substr(plus + 1))) return "";
  return is_function_name(place.substr(0, plus), false) ? std::string(place.substr(0, plus)) : "";
}

void add_kprobe(const Tracefs& top, const Kprobe& probe, KernelSymbols& symbols, Undo& undo) {
  const std::string event = probe.group + "/" + probe.name;
  Strings words{probe.kind + ":" + event, probe.place};
  append(words, probe.arguments);
  try {
    top.add("kprobe_events", join(words, " "), "-:" + event, undo);
  } catch (const SystemError& error) {
    const std::string function = function_at_place(probe.place);
    if (!symbols.has(function)) throw Error(symbols.describe_missing(function));
    // Otherwise the fault may be in an argument or the offset, of which the kernel's words tell.
    if (error.code() != EINVAL || !probe.arguments.empty() || function != probe.place) throw;
    throw Error(describe_refused_kprobe(function) + "\n" + error.what());
  }
}

std::uint64_t missed_kprobes(const Tracefs& top, const Strings& names) {
  if (names.empty()) return 0;
  auto missed = parse_kprobe_misses(top.read("kprobe_profile"));
  std::uint64_t most = 0;
  for (const std::string& name : names) {
    if (!missed.contains(name)) throw Error("someone has removed the probe " + name);
    most = std::max(most, missed[name]);
  }
  return most;
}

}  // namespace tracegate
