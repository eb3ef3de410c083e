#include "probe/input/toml_text.h"

namespace tracegate {

SourcedText sourced_string(const TextFile& file, const Field& field) {
  const std::string& value = field.text();
  const Span& span = field.node().span;
  const std::string_view first_line = file.line(span.line);
  std::string_view written = std::string_view(file.text).substr(first_line.data() - file.text.data());
  SourcedText::Position position{span.line, 1};
  const auto skip = [&](std::size_t count) {
    for (; count > 0 && !written.empty(); --count) {
      position = written[0] == '\n' ? SourcedText::Position{position.line + 1, 1}
                                    : SourcedText::Position{position.line, position.column + 1};
      written.remove_prefix(characters(written.substr(0, 4)).front().size());
    }
  };
  skip(span.column - 1);
  const bool has_escapes = written.starts_with('"');
  const bool multi_line = written.starts_with(R"(""")") || written.starts_with("'''");
  skip(multi_line ? 3 : 1);
  if (multi_line && written.starts_with('\n')) skip(1);

  // The parser has checked and decoded the string, so we need only keep in step with it.
  const auto escape = [&] {
    return has_escapes && written.size() > 1 && written[0] == '\\' ? written[1] : '\0';
  };
  SourcedText text;
  for (const std::string_view character : characters(value)) {
    while (escape() == '\n' || escape() == ' ' || escape() == '\t')
      skip(written.find_first_not_of(" \t\n", 1));
    text.append(character, position);
    skip(escape() == '\0' ? 1 : escape() == 'u' ? 6 : escape() == 'U' ? 10 : 2);
  }
  return text;
}

}  // namespace tracegate
