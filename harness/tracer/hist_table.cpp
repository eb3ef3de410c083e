#include "tracer/hist_table.h"

#include "base/error.h"
#include "base/text.h"

namespace tracegate {
namespace {

std::uint64_t number_in(std::string_view word, const std::string& line) {
  const auto number = parse_unsigned(trim(word));
  if (!number) throw Error("cannot read this line of a histogram: " + line);
  return *number;
}

// "{ latency: ~ 2^10 } hitcount:        100  latency:      81200"
HistTable::Row parse_row(const std::string& line) {
  const std::size_t close = line.rfind('}');
  const Strings words = split(line.substr(close + 1), " :");
  if (close == std::string::npos || words.empty() || words.size() % 2 != 0) {
    throw Error("cannot read this line of a histogram: " + line);
  }
  HistTable::Row row{std::string(trim(std::string_view(line).substr(1, close - 1)))};
  for (std::size_t i = 0; i < words.size(); i += 2) row.values[words[i]] = number_in(words[i + 1], line);
  return row;
}

}  // namespace

HistTable parse_hist_table(std::string_view text) {
  constexpr std::string_view dropped = "Dropped:";
  HistTable table;
  bool complete = false;
  for (const std::string& line : split(text, "\n")) {
    if (line.starts_with('{')) table.rows.push_back(parse_row(line));
    if (trim(line).starts_with(dropped)) {
      table.dropped += number_in(trim(line).substr(dropped.size()), line);
      complete = true;
    }
  }
  if (!complete) throw Error("a histogram has no totals; its trigger may have been removed");
  return table;
}

}  // namespace tracegate
