#include "probe/input/shell_words.h"

#include <fmt/format.h>

#include <utility>

#include "model/trial.h"
#include "probe/input/shell_syntax.h"

namespace tracegate {
namespace {

constexpr std::size_t most_bytes_expanded = 4 * TextFile::size_limit;
constexpr std::ptrdiff_t most_doubts_of_a_kind = 8;
constexpr int deepest_default = 8;

bool is_any_of(char c, std::string_view set) {
  return set.find(c) != npos;
}

Word needs_a_shell(const Span& span, std::string_view what) {
  return Word::computed({span,
                         fmt::format("cannot tell the value of {} without running the recipe", what),
                         {"recipes are parsed, never run: write the value itself"}});
}

// Returns the offset after the closing quote.
std::size_t read_single_quoted(const SourcedText& written, std::size_t open, Word& word) {
  const std::string& text = written.text();
  const std::size_t close = std::min(text.find('\'', open + 1), text.size());
  const std::string_view inside = std::string_view(text).substr(0, close);
  std::size_t at = open + 1;
  for (std::size_t end = 0; (end = inside.find("\\\n", at)) != npos;) {
    word.text.append(written.substr(at, end - at));
    word.add(
        {Doubt::Kind::joined,
         {written.span(end, 1),
          "these lines were joined, but in single quotes a shell passes on the backslash and the newline",
          {"put the quoted text on one line"}}});
    at = std::min(inside.find_first_not_of(" \t", end + 2), close);
  }
  word.text.append(written.substr(at, close - at));
  return close + 1;
}

// $'...', from its dollar sign on.
std::size_t read_escape_quoted(const SourcedText& written, std::size_t dollar, Word& word) {
  std::size_t close = dollar + 2;
  while (close < written.size() && written.text()[close] != '\'')
    close += written.text()[close] == '\\' ? 2 : 1;
  SourcedText inside = written.substr(dollar + 2, close - dollar - 2);
  decode_escapes(inside);
  word.text.append(inside);
  return close + 1;
}

void append_split(Words& words, const Word& value) {
  for (const Doubt& doubt : value.doubts) words.back().add(doubt);
  for (std::size_t at = 0; at < value.text.size(); ++at) {
    const char c = value.str()[at];
    if (!is_any_of(c, " \t\n")) {
      words.back().text.append({&c, 1}, value.text.position(at));
      words.back().is_pattern |= is_any_of(c, "*?[");
    } else if (!words.back().text.empty()) {
      words.push_back({.span = words.back().span, .vanished = true});
    }
  }
}

}  // namespace

Word Word::computed(Remark why) {
  Word word{.span = why.span};
  word.add({Doubt::Kind::computed, std::move(why)});
  return word;
}

const Doubt* Word::find(Doubt::Kind kind) const {
  const auto found = std::ranges::find(doubts, kind, &Doubt::kind);
  return found == doubts.end() ? nullptr : &*found;
}

void Word::add(const Doubt& doubt) {
  if (doubt.kind != Doubt::Kind::joined) known = std::min(known, text.size());
  if (std::ranges::count(doubts, doubt.kind, &Doubt::kind) < most_doubts_of_a_kind) doubts.push_back(doubt);
}

void Word::append(const Word& other) {
  const std::size_t first_gap = other.known == npos ? known : std::min(known, text.size() + other.known);
  for (const Doubt& doubt : other.doubts) add(doubt);
  known = first_gap;
  text.append(other.text);
}

void Expander::charge(std::size_t bytes, const Span& span) {
  spent_ += bytes;
  if (spent_ > most_bytes_expanded) throw Unclear(span, "the recipe expands to more than 4 MiB");
}

Word Expander::value_of(const std::string& name, const Span& span) {
  Word word;
  const auto found = variables_.find(name);
  if (name == "$" || name == "BASHPID") {
    word.text.append(stimulus_pid, {span.line, span.column});
  } else if (found != variables_.end()) {
    word = found->second.value;
    charge(word.text.size(), span);
    if (const Doubt* doubt = word.find(Doubt::Kind::computed)) {
      const std::size_t line = found->second.value.span.line;
      Doubt at_use = needs_a_shell(span, "$" + name).doubts.front();
      at_use.remark.hints.insert(at_use.remark.hints.begin(),
                                 fmt::format("line {} sets it: {}", line, doubt->remark.message));
      word.doubts = {at_use};
    }
  } else if (is_one_of(name, {"!", "?", "RANDOM", "PPID", "UID", "EUID"})) {
    word = needs_a_shell(span, "$" + name);
  } else {
    word.add(
        {Doubt::Kind::unset,
         {span,
          fmt::format("${} is not set, so a shell expands it to nothing", name),
          {fmt::format("if ${} is meant for the kernel, use single quotes; otherwise set it first", name)}},
         name});
  }
  return word;
}

Word Expander::braced(const SourcedText& inner, const Span& span) {
  const std::string_view text = inner.text();
  const std::size_t length =
      std::max(name_length(text), std::min(text.find_first_not_of("0123456789$"), text.size()));
  const std::string name(text.substr(0, length));
  if (length > 0 && length == text.size()) return value_of(name, span);

  const bool if_empty = text.substr(length).starts_with(':');
  const std::size_t sign = length + (if_empty ? 1 : 0);
  if (length == 0 || sign == text.size() || !is_any_of(text[sign], "-?") || depth_ == deepest_default) {
    return needs_a_shell(span, "this expansion");
  }
  Word value = value_of(name, span);
  const bool missing = if_empty ? value.text.empty() : !variables_.contains(name);
  if (!missing || text[sign] == '?' || value.find(Doubt::Kind::computed) != nullptr) return value;
  ++depth_;
  value = one_word(inner.substr(sign + 1));
  --depth_;
  return value;
}

Word Expander::substitution(const SourcedText& written, std::size_t& at) {
  const std::string_view text = written.text();
  const std::size_t start = at++;
  const char next = at < text.size() ? text[at] : ' ';
  if (text[start] == '`' || next == '(' || next == '{') {
    const std::size_t close = text[start] == '`' ? text.find('`', at) : closing_bracket(text, at);
    at = std::min(close, text.size() - 1) + 1;
    const Span span = written.span(start, at - start);
    if (text[start] == '$' && next == '{') return braced(written.substr(start + 2, at - start - 3), span);
    const std::string_view whole = text.substr(start, at - start);
    return whole == "$(pwd)" || whole == "`pwd`" ? value_of("PWD", span)
                                                 : needs_a_shell(span, "this command");
  }
  at += is_any_of(next, "$!?#@*0123456789") ? 1 : name_length(text.substr(at));
  if (at == start + 1) return {.text = written.substr(start, 1)};
  return value_of(std::string(text.substr(start + 1, at - start - 1)), written.span(start, at - start));
}

Words Expander::expand(const SourcedText& written, Mode mode) {
  const std::string_view text = written.text();
  Words words{{.span = written.span(), .vanished = true}};
  bool quoted = mode == Mode::here_document;
  for (std::size_t at = 0; at < text.size();) {
    Word& word = words.back();
    const char c = text[at];
    const char next = at + 1 < text.size() ? text[at + 1] : '\0';
    if (c == '"' && mode != Mode::here_document) {
      quoted = !quoted;
      word.vanished = false;
      ++at;
    } else if (!quoted && (c == '\'' || (c == '$' && next == '\''))) {
      at = c == '$' ? read_escape_quoted(written, at, word) : read_single_quoted(written, at, word);
      word.vanished = false;
    } else if (c == '\\' &&
               (!quoted || is_any_of(next, mode == Mode::here_document ? "$`\\\n" : "$`\\\n\""))) {
      if (next != '\n') word.text.append(written.substr(at + 1, 1));
      at += 2;
    } else if (c == '$' || c == '`') {
      const Word value = substitution(written, at);
      if (quoted || mode != Mode::fields || value.str().find_first_of(" \t\n*?[") == npos) {
        word.append(value);
      } else {
        append_split(words, value);
      }
    } else {
      if (!quoted && c == '(') {
        word.add(
            {Doubt::Kind::computed,
             {written.span(at, 1), "a shell does not take '(' as text", {"put the text in single quotes"}}});
      }
      word.is_pattern |= !quoted && is_any_of(c, "*?[{");
      word.text.append({&c, 1}, written.position(at++));
    }
  }
  for (Word& word : words) word.vanished &= word.text.empty() && word.find(Doubt::Kind::computed) == nullptr;
  return words;
}

bool decode_escapes(SourcedText& text) {
  constexpr std::string_view letters = "abefnrtv\\'\"";
  constexpr std::string_view meanings = "\a\b\033\f\n\r\t\v\\'\"";
  const SourcedText written = std::exchange(text, {});
  const std::string_view from = written.text();
  for (std::size_t at = 0; at < from.size();) {
    const std::size_t start = at;
    char c = from[at++];
    if (c == '\\' && at < from.size()) {
      if (from[at] == 'c') return false;
      const bool hex = from[at] == 'x';
      std::string_view digits = from.substr(hex ? at + 1 : at, hex ? 2 : from[at] == '0' ? 4 : 3);
      digits = digits.substr(0, digits.find_first_not_of(hex ? "0123456789abcdefABCDEF" : "01234567"));
      if (const auto code = parse_unsigned(digits, hex ? 16 : 8)) {
        c = static_cast<char>(*code);
        at += digits.size() + (hex ? 1 : 0);
      } else if (is_any_of(from[at], letters)) {
        c = meanings[letters.find(from[at++])];
      }
    }
    text.append({&c, 1}, written.position(start));
  }
  return true;
}

}  // namespace tracegate
