#pragma once

#include <optional>
#include <vector>

#include "probe/probe.h"

namespace tracegate {

// A script cut into commands. Words are as written, with their quotes and variables. Keywords such as `if`
// and `done`, and the parentheses of a subshell, are the first words of a command.

struct Redirection {
  enum class Kind { input, write, append, here_document, here_string, duplicate };
  Kind kind = Kind::write;
  SourcedText descriptor;  // "2" in 2>file, "&" in &>file; mostly empty
  Span operator_span;
  bool in_arrow = false;  // the `>` of an unquoted a->b
  SourcedText target;     // for a here-document, the word that ends it
  SourcedText body;       // of a here-document
};

struct ShellCommand {
  std::vector<SourcedText> words;
  std::vector<Redirection> redirections;
};

struct Pipeline {
  enum class Next { always, on_success, on_failure };
  std::vector<ShellCommand> commands;
  Next next = Next::always;
  // A curly quote or the like, which was read as the plain character that it stands for.
  std::optional<Remark> lookalike;
};

struct ShellScript {
  enum class End { complete, after_backslash, unfinished };
  std::vector<Pipeline> pipelines;
  End end = End::complete;
  std::optional<Remark> error;  // the pipeline that holds it, and those after it, are left out
};

ShellScript parse_shell(const SourcedText& text);

// The offset of the bracket that closes the one at `open`, or npos.
std::size_t closing_bracket(std::string_view text, std::size_t open);
// How many bytes at the start of `text` make a variable's name.
std::size_t name_length(std::string_view text);
// NAME=VALUE or NAME+=VALUE.
bool is_assignment(std::string_view word);

}  // namespace tracegate
