#include "tracefs/hist_table.h"

#include "base/error.h"
#include "base/text.h"

namespace tracegate {
namespace {

std::optional<std::uint64_t> number_after_label(std::string_view text) {
  const Strings words = split(text);
  return words.size() > 1 ? parse_unsigned(words[1]) : std::nullopt;
}

// "hitcount:   100  bytes:  81200". Shares read "bytes (%): 12.50", and bars "bytes: ####".
std::map<std::string, std::uint64_t> parse_values(std::string_view text, const std::string& trigger) {
  std::map<std::string, std::uint64_t> values;
  const Strings words = split(text);
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    if (!words[i].ends_with(':') || words[i] == "(%):") continue;
    const std::string name = words[i].substr(0, words[i].size() - 1);
    const std::size_t list = trigger.find(":vals=");
    const std::string listed =
        list == std::string::npos ? "" : trigger.substr(list, trigger.find(':', list + 1) - list);
    const int base = is_one_of(name + ".hex", split(listed, "=,$")) ? 16 : 10;
    if (const auto value = parse_unsigned(words[i + 1], base)) values[name] = *value;
  }
  return values;
}

HistTable parse_table(std::string_view text) {
  HistTable table{.trigger = without_state(first_line(text)), .text = std::string(trim(text))};
  std::optional<std::uint64_t> hits;
  std::optional<std::uint64_t> dropped;
  // A key that is a stack takes many lines.
  std::string row;
  for (const std::string& line : split(text, "\n")) {
    if (line.starts_with("    Hits:")) hits = number_after_label(line);
    if (line.starts_with("    Dropped:")) dropped = number_after_label(line);
    if (line.starts_with("\tmax:")) table.maximum = std::max(table.maximum, number_after_label(line));
    // One that takes snapshots has no maximum for each row, but "triggering value { onmax($x) }: 900".
    if (line.starts_with("\ttriggering value { onmax(") && contains(line, "}:"))
      table.maximum = std::max(table.maximum, number_after_label(line.substr(line.find("}:"))));
    if (row.empty() && !line.starts_with('{')) continue;
    row += line + " ";
    const std::size_t close = row.rfind('}');
    if (close == std::string::npos) continue;
    table.rows.push_back(
        {join(split(row.substr(1, close - 1)), " "), parse_values(row.substr(close + 1), table.trigger)});
    row.clear();
  }
  if (!hits || !dropped) throw Error("a histogram has no totals; its trigger may have been removed");
  table.hits = *hits;
  table.dropped = *dropped;
  return table;
}

}  // namespace

std::string without_state(std::string_view trigger) {
  trigger = trim(trigger);
  for (const std::string_view state : {" [active]", " [paused]"}) {
    if (trigger.ends_with(state)) trigger.remove_suffix(state.size());
  }
  return std::string(trigger);
}

std::vector<HistTable> parse_hist_file(std::string_view text) {
  constexpr std::string_view heading = "# trigger info: ";
  std::vector<HistTable> tables;
  for (std::size_t start = 0; (start = text.find(heading, start)) != std::string_view::npos;) {
    start += heading.size();
    tables.push_back(parse_table(text.substr(start, text.find("# event histogram", start) - start)));
  }
  return tables;
}

}  // namespace tracegate
