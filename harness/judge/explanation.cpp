#include "judge/explanation.h"

#include <algorithm>
#include <cmath>

#include "judge/judge.h"

namespace tracegate {
namespace {

// Sampling cannot see into code that runs with interrupts off, so the two methods would differ everywhere.
bool are_comparable(const Profile& a, const Profile& b) {
  return !a.empty() && !b.empty() && a.sampled == b.sampled;
}

}  // namespace

Explanation compare_profiles(const Profile& after, const Profile* before) {
  std::map<std::string, FunctionChange> changes;
  for (const auto& [function, cost] : after.functions) {
    changes[function] = {function, before != nullptr ? std::optional(0.0) : std::nullopt, cost};
  }
  if (before != nullptr) {
    for (const auto& [function, cost] : before->functions)
      changes[function] = {function, cost, changes[function].after};
  }
  Explanation explanation;
  for (auto& [function, change] : changes) {
    change.repeating =
        is_one_of(function, after.repeating) || (before != nullptr && is_one_of(function, before->repeating));
    explanation.push_back(std::move(change));
  }
  std::stable_sort(explanation.begin(), explanation.end(),
                   [](const FunctionChange& a, const FunctionChange& b) {
                     return std::abs(a.change()) > std::abs(b.change());
                   });
  return explanation;
}

void explain_cell(Cell& cell, const Profile* baseline, const Cell* control) {
  cell.explanation.clear();
  cell.overhead_explanation.clear();
  cell.reference_stacks.clear();
  if (cell.profile.empty() || count_problem(cell)) return;

  if (baseline != nullptr && !are_comparable(cell.profile, *baseline)) baseline = nullptr;
  cell.explanation = compare_profiles(cell.profile, baseline);
  if (baseline != nullptr) cell.reference_stacks = baseline->stacks;

  if (cell.is_control() || control == nullptr || !are_comparable(cell.profile, control->profile)) return;
  cell.overhead_explanation = compare_profiles(cell.profile, &control->profile);
  std::erase_if(cell.overhead_explanation,
                [](const FunctionChange& function) { return function.change() == 0; });
}

}  // namespace tracegate
