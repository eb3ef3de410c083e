#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/sourced_text.h"

namespace tracegate {

// What a line for dynamic_events refers to. This reads just enough to find its event and to explain the
// kernel's answer: whether the line is right is for the kernel to say.
struct Definition {
  enum class Kind { kprobe, uprobe, fprobe, tracepoint_probe, event_probe, synthetic };
  Kind kind = Kind::kprobe;
  bool is_removal = false;
  bool on_return = false;
  SourcedText line;
  std::string group;
  std::string name;  // as the kernel will call it; empty if that cannot be told

  SourcedText target;  // the function, tracepoint or event; a uprobe's file
  std::string module;
  SourcedText offset;  // after the target, without its '+' or ':'
  std::vector<SourcedText> arguments;

  std::string event() const { return group + "/" + (name.empty() ? "*" : name); }
  // Where to point in a message about the event.
  Span span() const { return (target.empty() ? line : target).span(); }
  // Of an event probe or a tracepoint probe: "system/name" or "*/name".
  std::string target_event() const;
  bool is_on_function() const { return kind == Kind::kprobe || kind == Kind::fprobe; }
  // The registers hold the arguments only here.
  bool is_at_entry() const;
};

bool is_definition_file(std::string_view file);
// `line` as written to `file`, which is one of those. Nothing for a blank line or a comment.
std::optional<Definition> parse_definition(std::string_view file, const SourcedText& line);

}  // namespace tracegate
