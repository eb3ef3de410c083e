#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tracegate {

// What one hist trigger has gathered.
struct HistTable {
  struct Row {
    std::string key;  // the text between the braces, such as "latency: ~ 2^10"
    std::map<std::string, std::uint64_t> values;
  };
  std::vector<Row> rows;
  std::uint64_t hits = 0;
  std::uint64_t dropped = 0;  // hits for which the table had no room
};

// The `hist` file of an event with one hist trigger, whose keys and values are plain numbers.
HistTable parse_hist_table(std::string_view text);
// Any `hist` file: the totals of each trigger, newest first, without their rows.
std::vector<HistTable> parse_hist_totals(std::string_view text);

}  // namespace tracegate
