#pragma once

#include <optional>
#include <string_view>

#include "probe/probe.h"

namespace tracegate {

// A character that a web page or a word processor puts in place of a plain one.
struct Lookalike {
  std::string_view text;
  char plain;  // a quote, '-' or ' '
  std::string_view name;

  bool is_quote() const { return plain == '\'' || plain == '"'; }
  Remark remark(const Span& span) const;
};

// The one that `text` starts with, or null.
const Lookalike* lookalike_at(std::string_view text);
// About the first one in `text` that stands for any of `plain`.
std::optional<Remark> find_lookalike(const SourcedText& text, std::string_view plain = "'\"- ");

}  // namespace tracegate
