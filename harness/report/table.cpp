#include "report/table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

#include "base/diagnostic.h"
#include "base/text.h"

namespace tracegate {
namespace {

constexpr std::size_t column_gap = 2;

// wcwidth() would make a report depend on the locale. These are the main blocks that are not one column wide.
std::size_t code_point_width(char32_t code) {
  struct Block {
    char32_t first;
    char32_t last;
    std::size_t width;
  };
  static constexpr auto blocks = std::to_array<Block>({
      {0x0300, 0x036f, 0},    // combining marks
      {0x200b, 0x200f, 0},    // zero-width spaces and joiners
      {0xfe00, 0xfe0f, 0},    // variation selectors
      {0x1100, 0x115f, 2},    // Hangul Jamo
      {0x2e80, 0xa4cf, 2},    // CJK, kana
      {0xac00, 0xd7a3, 2},    // Hangul
      {0xf900, 0xfaff, 2},    // CJK compatibility
      {0xff00, 0xff60, 2},    // fullwidth forms
      {0x1f300, 0x1faff, 2},  // emoji
      {0x20000, 0x3fffd, 2},  // CJK extensions
  });
  for (const Block& block : blocks) {
    if (code >= block.first && code <= block.last) return block.width;
  }
  return 1;
}

std::size_t total_width(std::span<const std::size_t> columns) {
  if (columns.empty()) return 0;
  return std::accumulate(columns.begin(), columns.end(), column_gap * (columns.size() - 1));
}

}  // namespace

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const int ones = std::countl_one(lead);
    const std::size_t length = std::clamp<std::size_t>(ones, 1, text.size());
    char32_t code = lead & (0x7fU >> ones);
    for (std::size_t i = 1; i < length; ++i) code = code << 6 | (static_cast<unsigned char>(text[i]) & 0x3fU);
    width += code_point_width(code);
    text.remove_prefix(length);
  }
  return width;
}

std::string shorten(std::string_view text, std::size_t width) {
  std::string line = printable(text);
  std::replace(line.begin(), line.end(), '\n', ' ');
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

void Table::add(Row row) {
  for (Entry& entry : row) {
    entry.text = printable(entry.text);
    std::replace(entry.text.begin(), entry.text.end(), '\n', ' ');
  }
  rows_.push_back(std::move(row));
}

std::vector<std::size_t> Table::column_widths() const {
  std::vector<std::size_t> widths;
  // Spanning entries come second, so that they widen their last column only by what is still missing.
  for (const bool spanning : {false, true}) {
    for (const Row& row : rows_) {
      std::size_t column = 0;
      for (const Entry& entry : row) {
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

std::size_t Table::width() const {
  return total_width(column_widths());
}

std::string Table::render(const Style& style, std::size_t indent) const {
  const std::vector<std::size_t> widths = column_widths();
  std::string text;
  for (const Row& row : rows_) {
    std::size_t column = 0;
    std::size_t spaces = indent;  // written only if more text follows
    for (const Entry& entry : row) {
      const std::size_t room = total_width(std::span(widths).subspan(column, entry.span));
      const std::size_t padding = room - display_width(entry.text);
      const bool right =
          entry.span == 1 && column < alignments_.size() && alignments_[column] == Align::right;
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
