#pragma once

// What a kernel logs when it finds a bug in itself and carries on: a WARN or BUG, or a report of a sanitizer,
// of lockdep or of a stall detector.

#include <string>
#include <string_view>

#include "base/text.h"

namespace tracegate {

// Each is its headline and the lines that tell most. One that comes again is left out. `log` has one message
// a line, without timestamps.
Strings find_kernel_reports(std::string_view log);

// Whether `known` has a report of the same kind from the same function, in whatever build or process.
bool is_known_report(const std::string& report, const Strings& known);

}  // namespace tracegate
