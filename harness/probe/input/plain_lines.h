#pragma once

#include <vector>

#include "probe/probe.h"

namespace tracegate {

enum class LineSyntax { any, perf };

// Adds what one definition or perf probe spec does to `probe`, or sets its rejection or error.
void read_plain_line(const SourcedText& line, LineSyntax syntax, Probe& probe);
// A copy of `blank` for each line that adds or removes a probe.
std::vector<Probe> read_plain_lines(const std::vector<SourcedText>& lines, const Probe& blank);

}  // namespace tracegate
