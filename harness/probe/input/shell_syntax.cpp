#include "probe/input/shell_syntax.h"

#include <fmt/format.h>

#include <cctype>

#include "probe/input/pasted_text.h"

namespace tracegate {
namespace {

bool ends_word(char c) {
  return std::string_view(" \t\n;&|<>)").find(c) != npos;
}

class Parser {
 public:
  explicit Parser(const SourcedText& source) : source_(source), text_(source.text()) {}

  ShellScript parse() {
    start_pipeline();
    try {
      while (at_ < text_.size()) read_token();
      read_here_documents();
    } catch (const Unclear& unclear) {
      script_.error = unclear.remark;
      script_.pipelines.resize(awaited_.empty() ? script_.pipelines.size() - 1 : awaited_.front().pipeline);
    }
    if (text_.ends_with("\\\n") && continued_to_ == text_.size()) {
      script_.end = ShellScript::End::after_backslash;
    } else if (needs_command_) {
      script_.end = ShellScript::End::unfinished;
    }
    for (Pipeline& pipeline : script_.pipelines) std::erase_if(pipeline.commands, is_empty);
    std::erase_if(script_.pipelines, [](const Pipeline& pipeline) { return pipeline.commands.empty(); });
    return std::move(script_);
  }

 private:
  // A here-document whose text starts on the next line.
  struct Awaited {
    std::size_t pipeline, command, redirection;
    bool strips_tabs;
  };

  static bool is_empty(const ShellCommand& command) {
    return command.words.empty() && command.redirections.empty();
  }
  Pipeline& pipeline() { return script_.pipelines.back(); }
  ShellCommand& command() { return pipeline().commands.back(); }
  std::string_view rest() const { return text_.substr(at_); }
  void start_pipeline() { script_.pipelines.emplace_back().commands.emplace_back(); }

  bool take(std::string_view token) {
    if (!rest().starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  void note(const Lookalike& lookalike, std::size_t at) {
    if (!pipeline().lookalike) pipeline().lookalike = lookalike.remark(source_.span(at, 1));
  }

  [[noreturn]] void fail_unclosed(const Span& span, std::string_view what) {
    script_.end = ShellScript::End::unfinished;
    throw Unclear(span, fmt::format("this {} is never closed", what));
  }

  bool take_continuation() {
    if (!take("\\\n")) return false;
    continued_to_ = at_;
    return true;
  }

  bool take_blank() {
    if (const Lookalike* lookalike = lookalike_at(rest()); lookalike != nullptr && lookalike->plain == ' ') {
      if (!is_empty(command())) note(*lookalike, at_);
      return take(lookalike->text);
    }
    return take(" ") || take("\t") || take_continuation();
  }

  void link(Pipeline::Next next) {
    pipeline().next = next;
    start_pipeline();
    needs_command_ = true;
  }

  bool at_command_start() {
    static const Strings openers{"if", "then", "else", "elif", "while", "until", "do", "!", "{", "("};
    return command().words.empty() || is_one_of(command().words.back().text(), openers);
  }

  void read_token() {
    if (take_blank()) return;
    if (text_[at_] == '#') {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (take("\n")) {
      read_here_documents();
      if (!needs_command_ && !is_empty(command())) start_pipeline();
    } else if (take("&&")) {
      link(Pipeline::Next::on_success);
    } else if (take("||")) {
      link(Pipeline::Next::on_failure);
    } else if (take("|&") || take("|")) {
      pipeline().commands.emplace_back();
      needs_command_ = true;
    } else {
      needs_command_ = false;
      if (!read_redirection()) read_other();
    }
  }

  void read_other() {
    if (take(";") || take("&")) return start_pipeline();
    const bool opens = rest().starts_with('(') && !rest().starts_with("((") && at_command_start();
    if (text_[at_] == ')') start_pipeline();
    SourcedText word = opens || text_[at_] == ')' ? source_.substr(at_++, 1) : read_word();
    command().words.push_back(std::move(word));
  }

  bool read_redirection() {
    using enum Redirection::Kind;
    static const std::vector<std::pair<std::string_view, Redirection::Kind>> operators{
        {"<<<", here_string}, {"<<-", here_document}, {"<<", here_document}, {"<&", duplicate}, {"<", input},
        {">>", append},       {">&", duplicate},      {">|", write},         {">", write}};
    const std::size_t start = rest().starts_with("&>")
                                  ? at_ + 1
                                  : std::min(text_.find_first_not_of("0123456789", at_), text_.size());
    const std::string_view ahead = text_.substr(start);
    const auto found =
        std::ranges::find_if(operators, [&](auto& entry) { return ahead.starts_with(entry.first); });
    if (found == operators.end() || ahead.substr(1).starts_with('(')) return false;

    Redirection redirection{.kind = found->second,
                            .descriptor = source_.substr(at_, start - at_),
                            .operator_span = source_.span(start, found->first.size()),
                            .in_arrow = start > 0 && text_[start - 1] == '-' && found->second == write};
    at_ = start + found->first.size();
    while (take_blank()) continue;
    if (!rest().starts_with('#')) redirection.target = read_word();
    if (redirection.target.empty()) {
      throw Unclear(redirection.operator_span, fmt::format("nothing follows this '{}'", found->first),
                    {"to go on in the next line, end this one with a backslash"});
    }
    if (redirection.kind == here_document) {
      awaited_.push_back({script_.pipelines.size() - 1, pipeline().commands.size() - 1,
                          command().redirections.size(), found->first == "<<-"});
    }
    command().redirections.push_back(std::move(redirection));
    return true;
  }

  SourcedText read_word() {
    SourcedText word;
    while (at_ < text_.size()) {
      if (take_continuation()) continue;
      const char c = text_[at_];
      const Lookalike* lookalike = lookalike_at(rest());
      std::size_t last = at_;
      if (lookalike != nullptr && lookalike->plain == ' ') break;
      if (lookalike != nullptr && lookalike->plain == '-' && word.empty()) {
        note(*lookalike, at_);
        word.append("-", source_.position(at_));
        take(lookalike->text);
        continue;
      }
      if (lookalike != nullptr && lookalike->is_quote()) {
        note(*lookalike, at_);
        if (read_mismatched_quotes(word, lookalike->plain, lookalike->text.size())) continue;
      } else if (c == '\'' || c == '"' || c == '`') {
        const bool escapes = c != '\'' || word.text().ends_with('$');
        last = closing_quote(escapes);
        const bool runs_on = last == npos || contains(text_.substr(at_, last - at_), "\n");
        if (runs_on && read_mismatched_quotes(word, c, 1)) continue;
        if (last == npos) fail_unclosed(source_.span(at_, 1), "quote");
      } else if (c == '(' || rest().starts_with("${") || rest().starts_with("<(") ||
                 rest().starts_with(">(")) {
        last = closing_bracket(text_, c == '(' ? at_ : at_ + 1);
        if (last == npos) fail_unclosed(source_.span(at_, 1), "bracket");
      } else if (c == '\\') {
        last = std::min(at_ + 1, text_.size() - 1);
      } else if (ends_word(c)) {
        break;
      }
      word.append(source_.substr(at_, last + 1 - at_));
      at_ = last + 1;
    }
    return word;
  }

  std::size_t closing_quote(bool escapes) const {
    for (std::size_t at = at_ + 1; at < text_.size(); ++at) {
      if (text_[at] == text_[at_]) return at;
      if (escapes && text_[at] == '\\') {
        ++at;
      } else if (text_[at_] == '"' && text_.substr(at).starts_with("$(")) {
        at = closing_bracket(text_, at + 1);
        if (at == npos) break;
      }
    }
    return npos;
  }

  // Quotes of which one or both are curly. Pairing them keeps the rest of the line readable, and so tells
  // whether the command matters.
  bool read_mismatched_quotes(SourcedText& word, char quote, std::size_t opener_size) {
    constexpr std::size_t longest = 4096;
    const std::size_t start = at_ + opener_size;
    for (std::size_t at = start; at < std::min(text_.size(), start + longest) && text_[at] != '\n'; ++at) {
      const Lookalike* curly = lookalike_at(text_.substr(at));
      if (curly != nullptr ? curly->plain != quote : text_[at] != quote) continue;
      const std::size_t end = at + (curly != nullptr ? curly->text.size() : 1);
      if (opener_size == 1 && end < text_.size() && !ends_word(text_[end])) continue;  // an apostrophe
      if (curly != nullptr) note(*curly, at);
      word.append({&quote, 1}, source_.position(at_));
      word.append(source_.substr(start, at - start));
      word.append({&quote, 1}, source_.position(at));
      at_ = end;
      return true;
    }
    return false;
  }

  void read_here_documents() {
    for (const Awaited& awaited : awaited_) {
      Redirection& document =
          script_.pipelines[awaited.pipeline].commands[awaited.command].redirections[awaited.redirection];
      std::string last_line = document.target.text();
      std::erase_if(last_line, [](char c) { return c == '\'' || c == '"' || c == '\\'; });
      for (bool ended = false; !ended;) {
        if (at_ == text_.size()) fail_unclosed(document.operator_span, "here-document");
        while (awaited.strips_tabs && take("\t")) continue;
        const std::size_t end = std::min(text_.find('\n', at_), text_.size() - 1) + 1;
        // A recipe that was copied from a document is often indented as a whole.
        ended = trim(text_.substr(at_, end - at_)) == last_line;
        if (!ended) document.body.append(source_.substr(at_, end - at_));
        at_ = end;
      }
    }
    awaited_.clear();
  }

  const SourcedText& source_;
  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t continued_to_ = 0;
  bool needs_command_ = false;
  std::vector<Awaited> awaited_;
  ShellScript script_;
};

}  // namespace

ShellScript parse_shell(const SourcedText& text) {
  return Parser(text).parse();
}

std::size_t closing_bracket(std::string_view text, std::size_t open) {
  const char closer = text[open] == '(' ? ')' : '}';
  std::size_t depth = 0;
  for (std::size_t at = open; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '\'' || text[at] == '"') {
      at = text.find(text[at], at + 1);
      if (at == npos) break;
    } else if (text[at] == text[open]) {
      ++depth;
    } else if (text[at] == closer && --depth == 0) {
      return at;
    }
  }
  return npos;
}

std::size_t name_length(std::string_view text) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (text.empty() || (text[0] >= '0' && text[0] <= '9')) return 0;
  return std::ranges::find_if_not(text, in_name) - text.begin();
}

bool is_assignment(std::string_view word) {
  const std::size_t length = name_length(word);
  return length > 0 && (word.substr(length).starts_with('=') || word.substr(length).starts_with("+="));
}

}  // namespace tracegate
