#include "tracer/ebpf.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "base/error.h"
#include "sys/bpf.h"
#include "sys/tracefs.h"

namespace tracegate {
namespace {

using Kind = AttachPoint::Kind;

constexpr auto section_kinds = std::to_array<std::pair<std::string_view, Kind>>({
    {"kprobe", Kind::kprobe},
    {"kretprobe", Kind::kretprobe},
    {"fentry", Kind::fentry},
    {"fexit", Kind::fexit},
    {"tracepoint", Kind::tracepoint},
    {"tp", Kind::tracepoint},
    {"raw_tracepoint", Kind::raw_tracepoint},
    {"raw_tp", Kind::raw_tracepoint},
});

std::string attach_hint(std::string_view section) {
  Strings prefixes;
  for (const auto& [prefix, kind] : section_kinds) prefixes.emplace_back(prefix);
  const std::string_view prefix = section.substr(0, section.find('/'));
  if (contains(section, "/") && !is_one_of(prefix, prefixes)) return suggest(prefix, prefixes);
  return "write a libbpf section, such as fentry/vfs_read, tracepoint/sched/sched_switch or raw_tp/sys_enter";
}

std::optional<SettingProblem> check(const Settings& settings) {
  if (settings.has("attach") == settings.has("object")) {
    return SettingProblem{settings.has("object") ? "object" : "", "",
                          "ebpf takes either 'attach' or 'object'",
                          "'attach' places our counting program; an object's sections say where it attaches"};
  }
  const std::string section = settings.text("attach");
  const auto point = parse_attach_point(section);
  if (settings.has("attach") && !point) {
    return SettingProblem{"attach", "", fmt::format("cannot attach to '{}'", section), attach_hint(section)};
  }
  if (settings.flag("latency") && !(point && point->is_function())) {
    return SettingProblem{"latency", "", "'latency' needs a function to time",
                          "attach to a kprobe, kretprobe, fentry or fexit section"};
  }
  return std::nullopt;
}

bool reports(const Settings& settings, std::string_view metric) {
  return settings.flag("latency") && is_function_latency(metric);
}

std::unique_ptr<Tracer> attach(const Attachment& attachment) {
  collect_bpf_messages();
  require_bpf();
  return attachment.settings.has("object") ? attach_bpf_object(attachment) : attach_bpf_counter(attachment);
}

std::string examine() {
  require_bpf();
  require_kernel_btf();
  Strings available;
  Strings problems;
  for (const auto& [prefix, kind] : section_kinds) {
    if (prefix.ends_with("tp")) continue;
    try {
      require_attach_kind(kind);
      available.emplace_back(prefix);
    } catch (const Unsupported& error) {
      if (!is_one_of(error.what(), problems)) problems.emplace_back(error.what());
    }
  }
  problems.insert(problems.begin(), join(available, ", "));
  return join(problems, "; ");
}

}  // namespace

std::optional<AttachPoint> parse_attach_point(std::string_view section) {
  const Strings parts = split(section, "/");
  if (join(parts, "/") != section) return std::nullopt;
  for (const auto& [prefix, kind] : section_kinds) {
    if (parts.size() != (kind == Kind::tracepoint ? 3 : 2) || parts[0] != prefix) continue;
    if (kind != Kind::tracepoint && !is_function_name(parts[1], false)) return std::nullopt;
    return AttachPoint{kind, std::string(section.substr(prefix.size() + 1))};
  }
  return std::nullopt;
}

void require_attach_kind(Kind kind) {
  const AttachPoint point{kind};
  if (kind == Kind::tracepoint) {
    Tracefs::open();
  } else if (point.needs_trampoline()) {
    if (access("/proc/sys/kernel/ftrace_enabled", F_OK) != 0) {
      throw Unsupported("the kernel has no fentry or fexit (CONFIG_FUNCTION_TRACER)");
    }
  } else if (point.is_function() && access("/sys/bus/event_source/devices/kprobe", F_OK) != 0) {
    throw Unsupported("the kernel has no kprobe events (CONFIG_KPROBE_EVENTS)");
  }
}

void require_target(const AttachPoint& point, KernelSymbols& symbols) {
  if (point.is_function()) {
    if (!symbols.has(point.target)) throw Error(symbols.describe_missing(point.target));
    return;
  }
  Strings known;
  for (const std::string& event : split(Tracefs::open().read("available_events"))) {
    const Strings parts = split(event, ":");
    if (point.kind == Kind::tracepoint) {
      known.push_back(join(parts, "/"));
    } else if (parts[0] != "syscalls") {  // which all hang on the raw sys_enter and sys_exit
      known.push_back(parts.back());
    }
  }
  if (!is_one_of(point.target, known)) throw Error(describe_missing_tracepoint(point.target, known));
}

TracerType ebpf_type() {
  const std::vector<Key> keys{
      {"attach", KeyType::text}, {"latency", KeyType::flag}, {"object", KeyType::file}};
  return {{"ebpf", keys, check, reports}, attach, examine};
}

}  // namespace tracegate
