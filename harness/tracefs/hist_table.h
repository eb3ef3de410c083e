#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tracegate {

// What one hist trigger has gathered, whatever its keys, values and actions.
struct HistTable {
  struct Row {
    std::string key;                              // the text between the braces, such as "latency: ~ 2^10"
    std::map<std::string, std::uint64_t> values;  // without those that are shown as a share or a bar
  };
  std::vector<Row> rows;
  std::uint64_t hits = 0;
  std::uint64_t dropped = 0;             // hits for which the table had no room
  std::optional<std::uint64_t> maximum;  // the greatest that onmax has seen
  std::string trigger;                   // as the kernel prints it, without its state
  std::string text;
};

// An event's `hist` file: one table for each trigger, newest first. Throws if one is cut short.
std::vector<HistTable> parse_hist_file(std::string_view text);

// A line of a `trigger` file without its " [active]".
std::string without_state(std::string_view trigger);

}  // namespace tracegate
