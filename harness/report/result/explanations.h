#pragma once

#include <string>

#include "model/result.h"

namespace tracegate {

// Profiles in words. No text here has been made printable or escaped yet.

// The cell's reason; for a failure also the functions that changed most, and what differs in its kernel.
std::string explained_reason(const Result& result, const Cell& cell);

// If all cells were explained, a paragraph for each that has not failed: where a control's cost or a tracer's
// overhead goes.
std::string describe_profiles(const Result& result);

}  // namespace tracegate
