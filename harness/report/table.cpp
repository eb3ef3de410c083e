#include "report/table.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "base/text.h"

namespace tracegate {
namespace {

constexpr std::size_t column_gap = 2;

std::size_t total_width(std::span<const std::size_t> columns) {
  if (columns.empty()) return 0;
  return std::accumulate(columns.begin(), columns.end(), column_gap * (columns.size() - 1));
}

std::vector<std::size_t> column_widths(const std::vector<Table::Row>& rows) {
  std::vector<std::size_t> widths;
  // Spanning entries come second, so that they widen their last column only by what is still missing.
  for (const bool spanning : {false, true}) {
    for (const Table::Row& row : rows) {
      std::size_t column = 0;
      for (const Table::Entry& entry : row) {
        widths.resize(std::max(widths.size(), column + entry.span));
        const auto columns = std::span(widths).subspan(column, entry.span);
        const std::size_t room = total_width(columns);
        if ((entry.span > 1) == spanning) columns.back() += std::max(display_width(entry.text), room) - room;
        column += entry.span;
      }
    }
  }
  return widths;
}

// The table's headings, sections and groups as plain rows.
struct Grid {
  std::vector<Align> alignments;
  std::vector<Table::Row> rows;
};

Grid grid_of(const Table& table) {
  Grid grid;
  Table::Row titles(table.groups.empty() ? 0 : table.groups[0].first);
  Table::Row headings;
  for (const Table::Column& column : table.columns) {
    grid.alignments.push_back(column.align);
    headings.push_back({column.heading.text, Colour::dim});
  }
  // An empty column before each group sets it apart.
  const auto set_apart = [&](auto row) {
    for (std::size_t i = table.groups.size(); i-- > 0;)
      row.emplace(row.begin() + static_cast<std::ptrdiff_t>(table.groups[i].first));
    return row;
  };
  grid.alignments = set_apart(grid.alignments);
  for (const Table::Group& group : table.groups) {
    const std::string unit = group.unit.empty() ? "" : " (" + group.unit + ")";
    append(titles, {{}, {printable(group.title + unit), Colour::bold, group.size}});
  }
  if (!titles.empty()) grid.rows.push_back(titles);
  const bool has_titles = !table.section_heading.empty();
  if (std::ranges::any_of(headings, [](const Table::Entry& heading) { return !heading.text.empty(); })) {
    if (has_titles) headings[0].text.clear();
    grid.rows.push_back(set_apart(headings));
  }
  for (const Table::Section& section : table.sections) {
    if (has_titles) grid.rows.push_back({{printable(section.title), Colour::bold}});
    for (Table::Row row : section.rows) {
      if (has_titles && !row[0].text.empty()) row[0].text.insert(0, "  ");
      grid.rows.push_back(set_apart(row));
    }
  }
  return grid;
}

}  // namespace

std::string on_one_line(std::string_view text) {
  return printable(join(split(text, "\r\n"), " "));
}

std::string shorten(std::string_view text, std::size_t width) {
  std::string line = replace_all(printable(text), "\n", " ");
  if (display_width(line) <= width) return line;
  const std::vector<std::string_view> all = characters(line);
  const std::size_t room = std::max<std::size_t>(width, 3) - 3;
  std::size_t used = 0;
  std::string head;
  for (auto next = all.begin(); used + display_width(*next) <= room / 2; ++next) {
    used += display_width(*next);
    head += *next;
  }
  std::string tail;
  for (auto next = all.rbegin(); used + display_width(*next) <= room; ++next) {
    used += display_width(*next);
    tail.insert(0, *next);
  }
  return head + "..." + tail;
}

Table::Table(const std::vector<Align>& alignments) {
  for (const Align align : alignments) columns.push_back({.align = align});
}

Table Table::with_columns(std::vector<Column> columns) {
  Table table;
  table.columns = std::move(columns);
  return table;
}

void Table::add_group(std::string title, std::string unit, const std::vector<Column>& members) {
  groups.push_back({columns.size(), members.size(), std::move(title), std::move(unit)});
  append(columns, members);
}

void Table::add(Table::Row row) {
  for (Table::Entry& entry : row) entry.text = replace_all(printable(entry.text), "\n", " ");
  if (sections.empty()) sections.emplace_back();
  sections.back().rows.push_back(std::move(row));
}

std::size_t Table::width() const {
  return total_width(column_widths(grid_of(*this).rows));
}

std::string Table::render(const Style& style, std::size_t indent) const {
  const auto [alignments, rows] = grid_of(*this);
  const std::vector<std::size_t> widths = column_widths(rows);
  std::string text;
  for (const Table::Row& row : rows) {
    std::size_t column = 0;
    std::size_t spaces = indent;  // written only if more text follows
    for (const Table::Entry& entry : row) {
      const std::size_t room = total_width(std::span(widths).subspan(column, entry.span));
      const std::size_t padding = room - display_width(entry.text);
      const bool right = entry.span == 1 && column < alignments.size() && alignments[column] == Align::right;
      if (right) spaces += padding;
      if (!entry.text.empty()) {
        text.append(std::exchange(spaces, 0), ' ');
        text += paint(entry.text, entry.colour, style);
      }
      spaces += right ? column_gap : padding + column_gap;
      column += entry.span;
    }
    text += '\n';
  }
  return text;
}

}  // namespace tracegate
