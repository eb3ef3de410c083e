#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/baseline.h"
#include "model/result.h"

namespace tracegate {

// Judging sets every judged field afresh from what was measured, so a result can be judged again.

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
