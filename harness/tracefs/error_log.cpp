#include "tracefs/error_log.h"

#include "base/text.h"

namespace tracegate {
namespace {

// Appends the characters that are not spaces to `without_spaces`, and returns their offsets.
std::vector<std::size_t> strip_spaces(std::string_view text, std::string& without_spaces) {
  std::vector<std::size_t> offsets;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ' ' || text[i] == '\t') continue;
    offsets.push_back(i);
    without_spaces += text[i];
  }
  return offsets;
}

// [  121.725085] trace_kprobe: error: Invalid register name
//   Command: p:a vfs_read z=%zz
//                           ^
std::optional<LoggedError> parse_entry(std::string_view entry) {
  constexpr std::string_view message_mark = ": error: ";
  constexpr std::string_view command_mark = "  Command: ";
  const Strings lines = split(entry, "\n");
  if (lines.size() < 3 || !contains(lines[0], message_mark) || !lines[1].starts_with(command_mark))
    return std::nullopt;
  const std::size_t caret = lines.back().find('^');
  return LoggedError{
      lines[0].substr(lines[0].rfind(message_mark) + message_mark.size()),
      lines[1].substr(command_mark.size()),
      caret == std::string::npos || caret < command_mark.size() ? 0 : caret - command_mark.size()};
}

}  // namespace

std::vector<LoggedError> parse_error_log(std::string_view log) {
  std::vector<LoggedError> entries;
  while (!log.empty()) {
    const std::string_view entry = log.substr(0, log.find("\n["));
    if (const auto parsed = parse_entry(entry)) entries.push_back(*parsed);
    log.remove_prefix(std::min(entry.size() + 1, log.size()));
  }
  return entries;
}

// The log keeps its last few entries, each of which starts with a timestamp in brackets.
std::string errors_since(const std::string& before, const std::string& log) {
  const std::string last_known = before.substr(before.rfind("\n[") + 1);
  const std::size_t place = log.rfind(last_known);
  return before.empty() || place == std::string::npos ? log : log.substr(place + last_known.size());
}

std::optional<std::size_t> LoggedError::offset_in(std::string_view written) const {
  std::string whole;
  std::string echoed;
  const std::vector<std::size_t> in_written = strip_spaces(written, whole);
  const std::vector<std::size_t> in_command = strip_spaces(command, echoed);
  const std::size_t start = whole.rfind(echoed);
  if (echoed.empty() || start == std::string::npos) return std::nullopt;
  const auto before = static_cast<std::size_t>(std::lower_bound(in_command.begin(), in_command.end(), caret) -
                                               in_command.begin());
  if (before < in_command.size() && (in_command[before] == caret || before == 0))
    return in_written[start + before];
  // On a space, or past the end: as far after the last character as it is in the echo.
  return in_written[start + before - 1] + (caret - in_command[before - 1]);
}

}  // namespace tracegate
