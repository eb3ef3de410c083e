#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/result.h"

namespace tracegate {

// Why this cell's own figures cannot be judged, on one line.
std::optional<std::string> invalid_figures(const Cell& cell);
// Why nothing may be judged against this cell's figures, on one line.
std::optional<std::string> unfit_as_baseline(const Cell& cell);

// What was measured, without the judged fields.
BaselineCell to_baseline_cell(const Cell& cell, const Environment& environment);

// Null if the baseline has no such cell.
const BaselineCell* find_tracer(const Baseline& baseline, std::string_view tracer);

}  // namespace tracegate
