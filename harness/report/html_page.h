#pragma once

#include <fmt/format.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/text.h"
#include "report/style.h"
#include "report/table.h"

// What all pages share. Their classes are in reports/templates/page.css.
namespace tracegate::html {

// HTML or SVG that is safe as it is. Any other string is text, and is escaped on its way into one.
struct Markup {
  std::string source;

  bool empty() const { return source.empty(); }
  Markup& operator+=(const Markup& more) {
    source += more.source;
    return *this;
  }
};

// Printable, and fit for an element's content or a quoted attribute.
Markup escaped(std::string_view text);

template <typename Value>
auto safe_argument(const Value& value) {
  if constexpr (std::is_same_v<Value, Markup>) {
    return std::string_view(value.source);
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return value;
  } else {
    return escaped(value).source;
  }
}

// Like fmt::format, but escapes each argument that is not Markup or a number: markup("<td>{}</td>", name).
template <typename... Values>
Markup markup(fmt::format_string<decltype(safe_argument(std::declval<Values>()))...> pattern,
              const Values&... values) {
  return {fmt::format(pattern, safe_argument(values)...)};
}

// A file of reports/templates/, as it is.
Markup verbatim(std::string_view file);
// The same, with each {slot} replaced.
Markup fill(std::string_view file, std::initializer_list<std::pair<const char*, Markup>> slots);

// "bad", "good", "warn", "dim" or "plain": the class that gives text this colour.
const char* tone(Colour colour);
// A status, with a sign that says what its colour does.
Markup badge(std::string_view word, Colour colour);
// A page's conclusion: "FAIL", "80 cells: 78 pass, 2 fail".
Markup banner(std::string_view word, Colour colour, std::string_view summary);

// Under a heading that opens and closes it.
Markup disclosure(bool is_open, std::string_view title, std::string_view remark, const Markup& body);
Markup render_table(const Table& table, std::string_view classes);
// An entry that only a page can show.
inline Table::Entry entry(const Markup& content) {
  return {.html = content.source};
}

struct PageSection {
  std::string id;
  std::string title;
  Markup body;  // the section is left out if this is empty
};

struct HtmlPage {
  std::string title;
  Markup lead;  // under the title, before the links to the sections
  std::vector<PageSection> sections;
  Strings styles;   // files of reports/templates/, besides page.css
  Strings scripts;  // likewise; they run once the body is there
};

// One file that needs no other. Its Content-Security-Policy admits only the listed styles and scripts, so a
// `style` attribute has no effect: size and place things with the attributes of SVG.
std::string render_page(const HtmlPage& page);

}  // namespace tracegate::html
