#include <fmt/format.h>

#include <cmath>

#include "base/units.h"
#include "judge/gate/comparison.h"
#include "judge/statistics/round_noise.h"

namespace tracegate {
namespace {

Margins budget_margins(const Cell& cell, const Metric& overhead, double limit_share,
                       const GateContext& context) {
  const Metric& cost = cell.metrics.at(metric::cost);
  if (context.clock == Clock::instructions) {
    if (!hides_overhead(cell.setup, cell.metrics) || is_overhead_by_function(cell.metrics))
      return counted_margins(uncertainty_of(overhead), 0, HUGE_VAL);
    // The difference of two costs is then mostly chance, and proves nothing in either direction.
    const double reach = reach_of_noise(cell.setup, cost.value, overhead);
    return {reach, reach};
  }
  const Estimate estimate = overhead.estimate.value_or(Estimate{.degrees = 1});
  const double control = cost.value - overhead.value;
  // A limit that is a share of the control's cost errs with it, and in the same direction as the overhead.
  const double of_limit =
      limit_share * std::abs(control / cost.value) * cost.estimate.value_or(Estimate()).error;
  // A tracer may always have been right at its budget, so there is no leeway.
  return margins_in(
      cell,
      sum_of({{estimate.error + of_limit, estimate.degrees}, between_runs(estimate, estimate, cost.value)}),
      0, context);
}

}  // namespace

GateFindings check_budgets(const Cell& cell, const GateContext& context) {
  const Metric* const overhead = find_metric(cell.metrics, metric::overhead);
  if (overhead == nullptr || cell.is_control()) return {};
  const double cost = cell.metrics.at(metric::cost).value;

  GateFindings findings;
  const auto check = [&](double limit, double limit_share, const std::string& budget) {
    const Margins margins = budget_margins(cell, *overhead, limit_share, context);
    const Status status = hold_to_limit(overhead->value, margins, limit + stored_precision * cost);
    GateFinding& finding = findings.emplace_back(GateFinding{status});
    if (status == Status::fail) {
      finding.reason = fmt::format("overhead is {}, over the budget of {}",
                                   amount(overhead->value, overhead->unit), budget);
    } else if (status == Status::inconclusive) {
      finding.undecided = true;
      finding.reason = fmt::format(
          "overhead is between {} and {}, too noisy to tell; budget {}; the smallest excess that could have "
          "been seen is {}",
          format_number(overhead->value - margins.to_fail),
          amount(overhead->value + margins.to_pass, overhead->unit), budget,
          amount(margins.to_fail, overhead->unit));
    }
  };

  const Budget& budget = cell.rules.max_overhead;
  if (const std::optional<double> share = budget.share) {
    const double limit = *share * (cost - overhead->value);
    check(limit, *share,
          fmt::format("{} ({} of the control's cost)", format_number(limit), format_percent(*share)));
  }
  if (const auto limit = context.clock == Clock::wall ? budget.nanoseconds : budget.instructions) {
    check(*limit, 0, amount(*limit, overhead->unit));
  }
  return findings;
}

}  // namespace tracegate
