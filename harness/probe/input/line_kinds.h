#pragma once

#include <string_view>
#include <vector>

#include "base/sourced_text.h"

namespace tracegate {

// Guesses at what a line is, from its looks alone. Indentation is ignored.

// p:name ..., r10 ..., -:name and whatever else is shaped like a line of dynamic_events.
bool is_definition(std::string_view line);
// `perf probe ...`, perhaps under sudo, with nothing else for a shell to do.
bool is_lone_perf_probe(std::string_view line);
// An assignment does not count, as NAME=FUNCTION is also a perf probe spec.
bool is_shell_command(std::string_view line);
bool is_prose(std::string_view line);

// The lines that are neither blank nor comments, trimmed. One that ends in a backslash is joined to the next.
std::vector<SourcedText> significant_lines(const SourcedText& text);

}  // namespace tracegate
