#pragma once

#include <string>
#include <vector>

#include "model/baseline.h"

namespace tracegate {

// One line for each baseline, under a heading; empty if there are none.
std::string render_baseline_list(const std::vector<Baseline>& baselines);

// The figures of each cell, and where they were measured.
std::string render_baseline(const Baseline& baseline);

}  // namespace tracegate
