#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/style.h"

namespace tracegate {

enum class Align { left, right };

// One model of a table, which text, Markdown and HTML each lay out in their own way.
struct Table {
  struct Entry {
    enum class Form { plain, code, status };
    std::string text;
    Colour colour = Colour::plain;
    std::size_t span = 1;  // columns; an entry that spans several is aligned left
    Form form = Form::plain;
    std::string html;  // a link or a chart that a page shows instead; already safe
  };
  using Row = std::vector<Entry>;

  struct Column {
    Entry heading;
    Align align = Align::left;
    std::string classes;  // for a page's styles
  };
  // Neighbouring columns under one title, such as a kernel's.
  struct Group {
    std::size_t first = 0;
    std::size_t size = 0;
    std::string title;
    std::string unit;
  };
  // Rows under one title, such as a scenario's.
  struct Section {
    std::string title;
    std::vector<Row> rows;
  };

  // With no headings. Columns beyond those given are aligned left.
  explicit Table(const std::vector<Align>& alignments = {});
  static Table with_columns(std::vector<Column> columns);

  void add_group(std::string title, std::string unit, const std::vector<Column>& members);
  // As in add({{"kprobes"}, {"yes", Colour::green}}), to the last section. Each text is made printable, on
  // one line. A row may be short, or empty.
  void add(Row row);

  // As text, in columns two spaces apart. Each line ends in a newline, with no spaces before it.
  std::string render(const Style& style = {}, std::size_t indent = 0) const;
  std::size_t width() const;

  std::vector<Column> columns;
  std::vector<Group> groups;
  std::string section_heading;  // what the sections' titles are; empty if they have none
  std::vector<Section> sections;
};

// Tables that `build` makes of as many of the items at a time as fit the width, with a blank line between.
template <typename Item>
std::string render_side_by_side(std::span<const Item> items, std::size_t width, const Style& style,
                                const auto& build) {
  std::string text;
  while (!items.empty()) {
    std::size_t count = 1;
    while (count < items.size() && build(items.first(count + 1)).width() <= width) ++count;
    text += (text.empty() ? "" : "\n") + build(items.first(count)).render(style);
    items = items.subspan(count);
  }
  return text;
}

// Printable, with a space in place of each run of line breaks.
std::string on_one_line(std::string_view text);
// One printable line of at most `width` columns, with "..." for its middle if need be.
std::string shorten(std::string_view text, std::size_t width);

}  // namespace tracegate
