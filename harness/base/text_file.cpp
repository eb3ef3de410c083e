#include "base/text_file.h"

#include <boost/locale/encoding_utf.hpp>

namespace tracegate {
namespace {

constexpr const char* encoding_hint = "save the file as UTF-8";

std::string read_bytes(const TextFile& file) {
  try {
    return read_file(file.path, TextFile::size_limit);
  } catch (const SystemError& error) {
    file.fail({}, "cannot read the file: " + errno_text(error.code()));
  } catch (const Error&) {
    file.fail({}, "the file is larger than the limit of 1 MiB");
  }
}

// Not by iconv, which needs a module of glibc that the relocatable archive cannot expect of its host.
std::string from_utf16(const TextFile& file, std::string_view bytes) {
  const std::size_t high = bytes.starts_with("\xfe\xff") ? 0 : 1;
  std::u16string units;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
    units += static_cast<char16_t>(static_cast<unsigned char>(bytes[at + high]) << 8 |
                                   static_cast<unsigned char>(bytes[at + 1 - high]));
  }
  const char* const broken = "the file has a broken UTF-16 character";
  if (bytes.size() % 2 != 0) file.fail({}, broken, {encoding_hint});
  try {
    return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    file.fail({}, broken, {encoding_hint});
  }
}

std::string with_plain_line_ends(std::string_view text) {
  std::string plain = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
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
  if (bytes.starts_with("\xfe\xff") || bytes.starts_with("\xff\xfe")) bytes = from_utf16(file, bytes);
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
