#include "probe/input/shell_output.h"

#include <fmt/format.h>

namespace tracegate {
namespace {

bool is_echo_option(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && word.find_first_not_of("neE", 1) == npos;
}

// Nothing for a conversion that we do not carry out.
std::optional<SourcedText> converted(char conversion, SourcedText argument, SourcedText::Position place) {
  if (conversion == 'b') decode_escapes(argument);
  if (conversion == 's' || conversion == 'b' || argument.text() == "$$") return argument;

  const std::string_view text = argument.text();
  const bool decimal = conversion == 'd' || conversion == 'i' || conversion == 'u';
  const auto number = text.empty()             ? 0
                      : text.starts_with("0x") ? parse_unsigned(text.substr(2), 16)
                                               : parse_unsigned(text, text[0] == '0' ? 8 : 10);
  if (!number || (!decimal && conversion != 'x')) return std::nullopt;
  const std::string digits = decimal ? std::to_string(*number) : fmt::format("{:x}", *number);
  if (digits == text) return argument;
  SourcedText result;
  result.append(digits, text.empty() ? place : argument.position(0));
  return result;
}

}  // namespace

Word echo_output(const Words& command) {
  bool newline = true;
  bool escapes = false;
  auto word = command.begin() + 1;
  for (; word != command.end() && is_echo_option(word->str()); ++word) {
    for (const char option : word->str().substr(1)) {
      if (option == 'n') newline = false;
      if (option != 'n') escapes = option == 'e';
    }
  }
  Word output{.span = command.front().span};
  const Word* previous = nullptr;
  for (; word != command.end(); ++word) {
    if (previous != nullptr && !word->vanished) output.text.append(" ", previous->text.position(npos));
    output.append(*word);
    if (!word->vanished) previous = &*word;
  }
  if (escapes && !decode_escapes(output.text)) newline = false;
  if (newline) output.text.append("\n", output.text.position(npos));
  return output;
}

Word printf_output(const Words& command) {
  Word output{.span = command.front().span};
  std::vector<SourcedText> arguments;
  for (auto word = command.begin() + 1; word != command.end(); ++word) {
    for (const Doubt& doubt : word->doubts) output.add(doubt);
    if (!word->vanished && !(arguments.empty() && word->str() == "--")) arguments.push_back(word->text);
  }
  if (arguments.empty()) return output;
  SourcedText format = arguments.front();
  decode_escapes(format);

  // The format is used again for as long as arguments are left.
  std::size_t next = 1;
  do {
    for (std::size_t at = 0; at < format.size(); ++at) {
      const bool is_directive = format.text()[at] == '%';
      if (is_directive) ++at;
      if (!is_directive || format.text()[at] == '%') {
        output.text.append(format.substr(at, 1));
        continue;
      }
      const SourcedText argument = next < arguments.size() ? arguments[next] : SourcedText();
      const auto text = converted(format.text()[at], argument, format.position(at));
      // An unescaped %di is far more likely a register than a number that was left out.
      if (!text || (next >= arguments.size() && arguments.size() == 1)) {
        return Word::computed({format.span(at - 1, 2),
                               "cannot tell what printf makes of this conversion",
                               {"write %% for a percent sign, as in %%di; or use echo"}});
      }
      output.text.append(*text);
      ++next;
    }
    if (output.text.size() > TextFile::size_limit) {
      return Word::computed({output.span, "this prints more than 1 MiB"});
    }
  } while (next > 1 && next < arguments.size());
  return output;
}

}  // namespace tracegate
