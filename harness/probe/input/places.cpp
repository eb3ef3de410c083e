#include "probe/input/places.h"

#include <fmt/format.h>

namespace tracegate {
namespace {

// Names that hardly occur outside tracefs.
const Strings telling_names = split(
    "kprobe_events uprobe_events dynamic_events synthetic_events kprobe_profile uprobe_profile "
    "current_tracer tracing_on trace_pipe trace_options trace_marker trace_clock set_event "
    "set_ftrace_filter set_graph_function buffer_size_kb function_profile_enabled max_graph_depth");

bool resembles_tracefs(std::string_view path) {
  const Strings parts = split(path, "/");
  if (parts.empty()) return false;
  return is_one_of(parts.back(), telling_names) ||
         (is_one_of("events", parts) && is_event_file(parts.back())) ||
         path.starts_with("/sys/kernel/trac") || path.starts_with("/sys/kernel/debug/trac") ||
         path.starts_with("/sys/kernel/debug/kprobes/");
}

bool lies_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

std::string normal(const fs::path& path) {
  return "/" + join(split(path.lexically_normal().native(), "/"), "/");
}

}  // namespace

bool is_event_file(std::string_view name) {
  return is_one_of(name, {"enable", "filter", "trigger"});
}

bool starts_like_tracefs(std::string_view path) {
  static const Strings names = split(
      "trace events instances options per_cpu snapshot error_log enabled_functions touched_functions "
      "free_buffer timestamp_mode osnoise hwlat_detector printk_formats");
  static const Strings prefixes = split("trace_ tracing_ set_ buffer_ available_ stack_ saved_");
  const std::string first(path.substr(0, path.find('/')));
  if (contains(first, ".")) return false;
  return is_one_of(first, names) || nearest(first, telling_names) ||
         std::ranges::any_of(prefixes, [&](const std::string& prefix) { return first.starts_with(prefix); });
}

std::string Places::absolute(const Word& word, const Directory& directory) const {
  const fs::path path = fs::path(word.str()).lexically_normal();
  if (path.is_absolute() || word.str().starts_with('~')) return normal(path);
  if (!directory.path.empty()) return normal(directory.path / path);
  // Tutorials leave out the cd, or say it in their prose.
  if (starts_like_tracefs(path.native())) return normal(tracefs_mount_point / path);
  if (lies_within(path.native(), "tracing")) return normal("/sys/kernel" / path);
  return normal(start_ / path);
}

Place Places::locate(const Word& word, const Directory& directory) const {
  const std::string& text = word.str();
  const bool relative = !text.starts_with('/') && !text.starts_with('~');
  const auto unknown = [&](Remark why, bool resembles) {
    return Place{Place::Kind::unknown, {}, std::move(why), resembles || resembles_tracefs(text)};
  };

  const Doubt* unset = word.find(Doubt::Kind::unset);
  if (const Doubt* gap = unset != nullptr ? unset : word.find(Doubt::Kind::computed)) {
    const std::string known = text.substr(0, word.known);
    const bool at_home = known.empty() && gap->variable == "HOME";
    if ((at_home || known.starts_with("/tmp/") || known.starts_with("/var/")) && !is_mentioned_in(known))
      return {};
    Remark why = gap->remark;
    if (unset != nullptr) {
      why.message = fmt::format("cannot tell which file this is: ${} is not set", gap->variable);
      why.hints = {"set it in the recipe; the environment is not consulted"};
    }
    const Strings parts = split(text, "/");
    return unknown(why, is_mentioned_in(text) || (!parts.empty() && starts_like_tracefs(parts.front())));
  }
  if (relative && (directory.lost || (directory.path.empty() && is_event_file(text)))) {
    return unknown(
        {word.span, fmt::format("cannot tell which folder '{}' is in", text), {"give its full path"}},
        starts_like_tracefs(text) || is_event_file(text));
  }

  const std::string path = absolute(word, directory);
  for (const std::string& mount : mounts_) {
    if (!lies_within(path, mount)) continue;
    if (word.is_pattern) {
      return unknown({word.span, "cannot tell which files this pattern matches", {"name each file"}}, true);
    }
    return {Place::Kind::tracefs, path.substr(std::min(path.size(), mount.size() + 1))};
  }
  if (path.starts_with("/proc/sys/")) return {Place::Kind::sysctl, path};
  if (!resembles_tracefs(path)) return {Place::Kind::elsewhere, path};
  return unknown(
      {word.span,
       fmt::format("'{}' is not in tracefs", path),
       {"tracefs is at /sys/kernel/tracing or /sys/kernel/debug/tracing, or where the recipe mounts it"}},
      true);
}

bool Places::is_mentioned_in(std::string_view text) const {
  return std::ranges::any_of(mounts_, [&](const std::string& mount) { return contains(text, mount); });
}

}  // namespace tracegate
