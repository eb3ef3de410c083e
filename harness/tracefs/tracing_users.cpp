#include "tracefs/tracing_users.h"

#include <fmt/format.h>
#include <unistd.h>

#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "sys/process_table.h"
#include "tracefs/error_log.h"
#include "tracefs/path.h"

namespace tracegate {
namespace {

constexpr std::string_view our_prefix = "tracegate_";

// "tracegate_PID", or that and "_" and anything.
std::optional<pid_t> leading_pid(std::string_view name) {
  if (!name.starts_with(our_prefix)) return std::nullopt;
  name.remove_prefix(our_prefix.size());
  const auto pid = parse_unsigned(name.substr(0, name.find('_')));
  if (!pid || *pid == 0 || *pid > std::numeric_limits<pid_t>::max()) return std::nullopt;
  return static_cast<pid_t>(*pid);
}

std::optional<std::string> file_held(pid_t pid, const std::string& buffer) {
  try {
    for (const fs::path& link : list_folder(fmt::format("/proc/{}/fd", pid))) {
      std::error_code closed;
      auto name = name_in_tracefs(fs::read_symlink(link, closed).native());
      // Our own runs hold `instances` open as a lock while they wait for their turn.
      if (name && !is_one_of(*name, {"", "instances"}) && TracefsPath::parse(*name).buffer == buffer)
        return name;
    }
  } catch (const std::runtime_error&) {
    // It has ended, or is another user's.
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> name_in_tracefs(std::string_view file) {
  for (const std::string top : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"}) {
    if (file == top) return "";
    if (file.starts_with(top + "/")) return std::string(file.substr(top.size() + 1));
  }
  return std::nullopt;
}

std::optional<pid_t> maker_of_instance(std::string_view name) {
  Strings parts = split(name, "_");
  if (parts.size() > 2 && is_one_of(parts.back(), {"marker", "witness"})) parts.pop_back();
  if (parts.size() == 3 && parse_unsigned(parts.back())) parts.pop_back();
  return parts.size() == 2 ? leading_pid(name) : std::nullopt;
}

std::optional<pid_t> maker_of_event(std::string_view event) {
  const std::size_t slash = event.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const std::string_view group = event.substr(0, slash);
  const std::string_view name = event.substr(slash + 1);
  if (group != "kprobes" && group != "synthetic") return leading_pid(group);
  if (const auto pid = leading_pid(name); pid || group == "kprobes") return pid;
  // A recipe's synthetic event has our name at its end.
  const std::size_t ours = name.rfind("_" + std::string(our_prefix));
  return ours == std::string_view::npos ? std::nullopt : maker_of_instance(name.substr(ours + 1));
}

bool holds_only_our_errors(std::string_view log) {
  const std::vector<LoggedError> entries = parse_error_log(log);
  return !entries.empty() && std::ranges::all_of(entries, [](const LoggedError& entry) {
    return contains(entry.command, our_prefix);
  });
}

std::string who_has_open(const fs::path& buffer) {
  const std::optional<std::string> name = name_in_tracefs(buffer.native());
  if (!name) return "";
  Strings holders;
  for (const pid_t pid : all_processes()) {
    if (const auto file = pid == getpid() ? std::nullopt : file_held(pid, TracefsPath::parse(*name).buffer)) {
      holders.push_back(fmt::format("{} has {} open", describe_process(pid), printable(*file)));
    }
  }
  return join(holders, "; ");
}

}  // namespace tracegate
