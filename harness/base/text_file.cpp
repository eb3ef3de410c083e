#include "base/text_file.h"

#include <fcntl.h>

#include <array>
#include <cstdint>

#include "base/fd.h"

namespace tracegate {
namespace {

constexpr const char* encoding_hint = "save the file as UTF-8";

// Counts as it reads, since a pipe or a device has no size to ask for.
std::string read_bytes(const TextFile& file) {
  std::string bytes;
  try {
    const Fd input = Fd::open(file.path, O_RDONLY);
    for (std::string part; !(part = read_some(input.get(), file.path.native())).empty();) {
      bytes += part;
      if (bytes.size() > TextFile::size_limit) file.fail({}, "the file is larger than the limit of 1 MiB");
    }
  } catch (const SystemError& error) {
    file.fail({}, "cannot read the file: " + errno_text(error.code()));
  }
  return bytes;
}

void append_utf8(std::string& text, std::uint32_t code) {
  static constexpr std::array<std::uint32_t, 4> lead_marks{0x00, 0xc0, 0xe0, 0xf0};
  int trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(lead_marks[trailing] | code >> (6 * trailing));
  while (trailing-- > 0) text += static_cast<char>(0x80 | (code >> (6 * trailing) & 0x3f));
}

// Half a surrogate pair becomes invalid UTF-8, which check_is_text() then reports in its place.
std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  const auto unit_at = [&](std::size_t at) -> std::uint32_t {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    std::uint32_t code = unit_at(at);
    if ((code & 0xfc00) == 0xd800 && at + 2 < bytes.size() && (unit_at(at + 2) & 0xfc00) == 0xdc00) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit_at(at) & 0x3ff));
    }
    append_utf8(text, code);
  }
  return text;
}

std::string with_plain_line_ends(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") plain += text[i] == '\r' ? '\n' : text[i];
  }
  if (!plain.empty() && !plain.ends_with('\n')) plain += '\n';
  return plain;
}

void check_is_text(const TextFile& file) {
  if (file.text.find('\0') != std::string::npos) {
    file.fail({}, "this is not a text file: it holds NUL bytes", {encoding_hint});
  }
  Span span{.line = 1};
  for (const std::string_view character : characters(file.text)) {
    if (static_cast<unsigned char>(character[0]) >= 0x80 && printable(character) != character) {
      file.fail(span, "this is not printable UTF-8", {encoding_hint});
    }
    ++span.column;
    if (character == "\n") span = {.line = span.line + 1};
  }
}

}  // namespace

std::string_view TextFile::line(std::size_t number) const {
  if (number == 0) return {};
  std::string_view rest = text;
  for (; number > 1; --number) {
    const std::size_t end = rest.find('\n');
    if (end == std::string_view::npos) return {};
    rest.remove_prefix(end + 1);
  }
  return rest.substr(0, rest.find('\n'));
}

void TextFile::fail(const Span& span, std::string message, Strings hints) const {
  Diagnostic{path, span, std::string(line(span.line)), std::move(message), std::move(hints)}.raise();
}

TextFile read_text_file(const fs::path& path) {
  TextFile file{.path = path};
  std::string bytes = read_bytes(file);
  const bool big_endian = bytes.starts_with("\xfe\xff");
  if (big_endian || bytes.starts_with("\xff\xfe")) {
    if (bytes.size() % 2 != 0) file.fail({}, "the file ends within a UTF-16 character", {encoding_hint});
    bytes = utf16_to_utf8(bytes, big_endian);
  }
  const std::string_view byte_order_mark = "\ufeff";
  if (bytes.starts_with(byte_order_mark)) bytes.erase(0, byte_order_mark.size());
  file.text = with_plain_line_ends(bytes);
  check_is_text(file);
  return file;
}

std::string curly_quote_hint(std::string_view line) {
  for (const char* quote : {"\u2018", "\u2019", "\u201c", "\u201d", "\u201e"}) {
    if (contains(line, quote)) return "this line has curly quotes; write straight ones (\")";
  }
  return {};
}

}  // namespace tracegate
