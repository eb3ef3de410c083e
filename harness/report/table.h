#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/style.h"

namespace tracegate {

enum class Align { left, right };

// Text in aligned columns, two spaces apart.
class Table {
 public:
  struct Entry {
    std::string text;
    Colour colour = Colour::plain;
    std::size_t span = 1;  // columns; an entry that spans several is aligned left
  };
  using Row = std::vector<Entry>;

  // Columns beyond those given are aligned left.
  explicit Table(std::vector<Align> alignments = {}) : alignments_(std::move(alignments)) {}

  // As in add({{"kprobes"}, {"yes", Colour::green}}). Each text is made printable, on one line.
  // A row may be short, or empty.
  void add(Row row);

  std::size_t width() const;
  // Each line ends in a newline, with no spaces before it.
  std::string render(const Style& style = {}, std::size_t indent = 0) const;

 private:
  std::vector<std::size_t> column_widths() const;

  std::vector<Align> alignments_;
  std::vector<Row> rows_;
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

// The terminal columns that valid UTF-8 takes.
std::size_t display_width(std::string_view text);
// One printable line of at most `width` columns, with "..." for its middle if need be.
std::string shorten(std::string_view text, std::size_t width);

}  // namespace tracegate
