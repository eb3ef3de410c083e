#include "probe/hist_table.h"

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

std::vector<HistTable> parse_hist_totals(std::string_view text) {
  std::vector<HistTable> tables;
  for (const std::string& line : split(text, "\n")) {
    if (line == "Totals:") tables.emplace_back();
    if (tables.empty() || !line.starts_with(' ')) continue;
    const Strings words = split(line);
    if (words.size() == 2 && words[0] == "Hits:") tables.back().hits = number_in(words[1], line);
    if (words.size() == 2 && words[0] == "Dropped:") tables.back().dropped = number_in(words[1], line);
  }
  return tables;
}

HistTable parse_hist_table(std::string_view text) {
  const std::vector<HistTable> totals = parse_hist_totals(text);
  if (totals.empty()) throw Error("a histogram has no totals; its trigger may have been removed");
  HistTable table = totals[0];
  for (const std::string& line : split(text, "\n")) {
    if (line.starts_with('{')) table.rows.push_back(parse_row(line));
  }
  return table;
}

}  // namespace tracegate
