#pragma once

// From figures to a verdict. A false pass and a false alarm are both faults, so a check that cannot be
// decided is `inconclusive`, and one that could not be made is an `error`; neither counts towards a pass.
//
// Judging is a pure function of a result and its references, so it can be redone from a file: by `compare`,
// by `merge`, and after each further sample on the wall clock. gate/ holds one cell to its limits,
// statistics/ tells how sure a figure is, baseline/ stores figures, and history/ looks for steps in many
// results.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/baseline.h"
#include "model/result.h"

namespace tracegate {

// Against stored baselines. With none, only counts and budgets are checked.
void judge(Result& result, const References& references, bool strict);

// The kernel marked is_reference is the baseline of the other.
void judge_against_reference(Result& result, bool strict);

// The rules of `new_result` apply. Kernels match by label and clock, or by clock alone if each result holds
// one. Reference kernels take no part, and are left out of what is returned.
Result compare(const Result& old_result, Result new_result, std::string_view old_name, bool strict);

// Leaves out the --against kernel and its cells.
void remove_reference(Result& result);

// The cells that are fit to be baselines.
std::vector<Baseline> as_baselines(const Result& result);

// Why the cost of a measured cell cannot be trusted: too many lost events, a wrong count, or no event at all.
std::optional<std::string> count_problem(const Cell& cell);

}  // namespace tracegate
