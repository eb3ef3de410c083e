#include "judge/explanation.h"

#include <algorithm>
#include <cmath>

#include "judge/cause.h"
#include "judge/judge.h"
#include "model/stacks.h"

namespace tracegate {
namespace {

// Sampling cannot see into code that runs with interrupts off, so the two methods would differ everywhere.
bool are_comparable(const Profile& a, const Profile& b) {
  return !a.empty() && !b.empty() && a.sampled == b.sampled;
}

// The functions' counts do not quite add up to the cost. With several CPUs, for example, the timer ticks that
// are subtracted are not the ones that were counted.
Profile with_remainder(Profile profile, const Metrics& metrics) {
  const double remainder = metrics.at(metric::cost).value - total_of(profile.functions);
  if (std::abs(remainder) >= 0.05) profile.functions[remainder_name] = std::round(remainder * 100) / 100;
  return profile;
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
  std::ranges::stable_sort(explanation, {},
                           [](const FunctionChange& one) { return -std::abs(one.change()); });
  return explanation;
}

Judgement explained(Judgement judgement, const Cell& cell, const BaselineCell* baseline,
                    const Cell* control) {
  if (cell.profile.empty() || count_problem(cell)) return judgement;

  const Profile own = with_remainder(cell.profile, cell.metrics);
  if (baseline != nullptr && are_comparable(own, baseline->profile)) {
    const Profile before = with_remainder(baseline->profile, baseline->metrics);
    judgement.explanation = compare_profiles(own, &before);
    judgement.reference_stacks = before.stacks;
    if (judgement.status == Status::fail || judgement.improved || judgement.differs)
      judgement.cause = find_cause(cell.profile, baseline->profile);
  } else {
    judgement.explanation = compare_profiles(own, nullptr);
  }

  if (cell.is_control() || cell.has_own_control() || control == nullptr ||
      !are_comparable(own, control->profile))
    return judgement;
  const Profile untraced = with_remainder(control->profile, control->metrics);
  judgement.overhead_explanation = compare_profiles(own, &untraced);
  std::erase_if(judgement.overhead_explanation,
                [](const FunctionChange& function) { return function.change() == 0; });
  return judgement;
}

}  // namespace tracegate
