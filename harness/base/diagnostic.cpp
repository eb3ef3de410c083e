#include "base/diagnostic.h"

#include <fmt/format.h>

namespace tracegate {
namespace {

// A line that wraps on the terminal would part from its underline.
constexpr std::size_t most_characters_shown = 120;

std::string one_line(std::string_view text) {
  return replace_all(printable(text), "\n", "\\n");
}

// The source line and, below it, the underline.
std::string excerpt(std::string_view source_line, const Span& span) {
  const std::vector<std::string_view> all = characters(source_line);
  const auto shown = [&](std::size_t from, std::size_t to) {
    std::string text;
    for (std::size_t i = from; i < to; ++i) text += one_line(all[i]);
    return text;
  };
  const std::size_t start = std::min(std::max<std::size_t>(span.column, 1) - 1, all.size());
  const std::size_t first = start < most_characters_shown ? 0 : start - most_characters_shown / 2;
  const std::size_t last = std::min(all.size(), first + most_characters_shown);
  const std::size_t end = start + std::min(span.length, last - start);

  const std::string before = (first > 0 ? "  ..." : "  ") + shown(first, start);
  const std::string marked = shown(start, end);
  const std::string after = shown(end, last) + (last < all.size() ? "..." : "");
  if (span.column == 0) return before + marked + after;
  return fmt::format("{}{}{}\n{}^{}", before, marked, after, std::string(display_width(before), ' '),
                     std::string(std::max<std::size_t>(display_width(marked), 1) - 1, '~'));
}

}  // namespace

std::string Diagnostic::heading() const {
  std::string text = one_line(file);
  if (span.line > 0) text += fmt::format(":{}", span.line);
  if (span.line > 0 && span.column > 0) text += fmt::format(":{}", span.column);
  return fmt::format("{}: {}:", text, one_line(severity));
}

std::string Diagnostic::render() const {
  std::string text = heading() + " " + one_line(message);
  if (span.length > 0 && !source_line.empty()) text += "\n" + excerpt(source_line, span);
  for (const std::string& detail : details) text += "\n  | " + one_line(detail);
  for (const std::string& hint : hints) {
    if (!hint.empty()) text += "\nhint: " + one_line(hint);
  }
  return text;
}

void Faults::raise_if_any() const {
  if (!messages_.empty()) throw InputError(join(messages_, "\n"));
}

}  // namespace tracegate
