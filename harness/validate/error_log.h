#pragma once

#include <optional>
#include <string>
#include <string_view>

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

// The first entry: any others that one write leaves follow from it.
std::optional<LoggedError> parse_error_log(std::string_view entry);

}  // namespace tracegate
