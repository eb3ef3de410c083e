#include "base/unicode.h"

#include <fmt/format.h>
#include <utf8proc.h>

namespace tracegate {
namespace {

// Calls `visit` with the bytes of each character and its code point, which is negative for a stray byte.
void for_each_character(std::string_view text, const auto& visit) {
  while (!text.empty()) {
    utf8proc_int32_t code = -1;
    const utf8proc_ssize_t size =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    const std::string_view bytes = text.substr(0, size > 0 ? size : 1);
    visit(bytes, code);
    text.remove_prefix(bytes.size());
  }
}

bool is_printable(utf8proc_int32_t code) {
  // Some readers end a line at U+2028, and the marks of direction reorder the text around them.
  const bool moves_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool is_barred_from_xml = code == 0xfffe || code == 0xffff;
  return code == '\n' ||
         (code >= 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC && !moves_text && !is_barred_from_xml);
}

}  // namespace

std::vector<std::string_view> characters(std::string_view text) {
  std::vector<std::string_view> all;
  for_each_character(text, [&](std::string_view bytes, utf8proc_int32_t) { all.push_back(bytes); });
  return all;
}

std::string printable(std::string_view text) {
  std::string safe;
  for_each_character(text, [&](std::string_view bytes, utf8proc_int32_t code) {
    if (is_printable(code) || code == '\t') {
      safe += code == '\t' ? " " : bytes;
      return;
    }
    for (const char byte : bytes) safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  });
  return safe;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for_each_character(text,
                     [&](std::string_view, utf8proc_int32_t code) { width += utf8proc_charwidth(code); });
  return width;
}

}  // namespace tracegate
