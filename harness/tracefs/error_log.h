#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracegate {

// One entry of tracefs's error_log.
struct LoggedError {
  std::string message;
  std::string command;
  std::size_t caret = 0;  // in `command`

  // Where the caret points in the text that was written. The kernel echoes a command with its spaces
  // evened out, and a trigger or filter without its beginning.
  std::optional<std::size_t> offset_in(std::string_view written) const;
};

// Oldest first. Of the entries that one write leaves, the later ones follow from the first.
std::vector<LoggedError> parse_error_log(std::string_view log);
// The part of `log` that came after `before`, an earlier reading of it.
std::string errors_since(const std::string& before, const std::string& log);

}  // namespace tracegate
