#pragma once

#include <string>
#include <string_view>

#include "base/diagnostic.h"
#include "base/files.h"

namespace tracegate {

// A file that a person wrote, in one form whatever the editor: UTF-8 with no byte order mark, and every
// line ended by "\n".
struct TextFile {
  static constexpr std::size_t size_limit = std::size_t{1} << 20;

  fs::path path;  // as the user gave it
  std::string text;

  // Without its newline; empty if there is no such line.
  std::string_view line(std::size_t number) const;
  // Throws an InputError that shows the line.
  [[noreturn]] void fail(const Span& span, std::string message, Strings hints = {}) const;
};

// Takes UTF-8, or UTF-16 with a byte order mark. Throws an InputError if the file cannot be read, is over
// the size limit or is not text.
TextFile read_text_file(const fs::path& path);

// For a line that did not parse: a hint if it has a word processor's quotes, else empty.
std::string curly_quote_hint(std::string_view line);

}  // namespace tracegate
