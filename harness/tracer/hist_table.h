#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tracegate {

// The `hist` file of an event with one hist trigger.
struct HistTable {
  struct Row {
    std::string key;  // the text between the braces, such as "latency: ~ 2^10"
    std::map<std::string, std::uint64_t> values;
  };
  std::vector<Row> rows;
  std::uint64_t dropped = 0;  // hits for which the table had no room
};

HistTable parse_hist_table(std::string_view text);

}  // namespace tracegate
