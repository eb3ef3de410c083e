#pragma once

#include <vector>

#include "probe/probe.h"

namespace tracegate {

// What `perf probe ARGUMENTS` adds: nothing if it only lists, shows or deletes. Throws Unclear; `command` is
// blamed if no probe is named.
std::vector<Action> read_perf_probe(const std::vector<SourcedText>& arguments, const Span& command);

}  // namespace tracegate
