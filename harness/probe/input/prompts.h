#pragma once

#include <vector>

#include "probe/probe.h"

namespace tracegate {

// What was typed, out of a text that may be a terminal's transcript or a piece of Markdown.
struct Typed {
  SourcedText text;  // a prompt that shows a folder in tracefs has become a cd
  bool had_prompts = false;
  std::vector<Remark> warnings;
};

Typed strip_prompts(const SourcedText& text);

}  // namespace tracegate
