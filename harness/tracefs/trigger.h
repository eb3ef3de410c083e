#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/sourced_text.h"

namespace tracegate {

// The parts of a line for an event's `trigger` file. As with a Definition, the kernel judges it.
struct Trigger {
  SourcedText line;
  bool is_removal = false;
  std::string command;             // "hist", "traceoff", "stacktrace", ...
  std::vector<SourcedText> parts;  // after the command, between its colons
  SourcedText filter;              // after `if`

  std::vector<SourcedText> keys;
  std::vector<SourcedText> values;
  Strings variables;      // that it sets
  Strings references;     // variables that it reads
  std::string synthetic;  // the event that it generates

  bool is_histogram() const { return command == "hist"; }
  // A part that is just this word: "pause", and not "pause_ts=common_timestamp".
  bool has_flag(std::string_view flag) const;
};

Trigger parse_trigger(const SourcedText& line);

// Of a filter: the names on the left of its comparisons.
std::vector<SourcedText> fields_compared(const SourcedText& filter);

}  // namespace tracegate
