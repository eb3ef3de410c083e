#include "judge/overhead_gate.h"

#include <cmath>

#include "base/units.h"
#include "judge/comparison.h"

namespace tracegate {
namespace {

constexpr double default_own_growth = 0.1;

// No clock tells less, so an overhead may always grow by this much.
double finest_step(double cost, Clock clock) {
  return clock == Clock::instructions ? 1 : cost / 100;
}

}  // namespace

double overhead_scale(double overhead, double cost, Clock clock) {
  return overhead < finest_step(cost, clock) ? 0 : overhead;
}

GateFindings check_overhead(Cell& cell, const BaselineCell& baseline, const std::string& name,
                            const GateContext& circumstances) {
  const Clock clock = circumstances.clock;
  const Gate& gate = cell.rules.gate;
  const bool is_written = gate.metrics.contains(metric::overhead);
  const double tolerance = gate.tolerance.value_or(default_tolerance(clock));
  const double share =
      is_written ? gate.metrics.at(metric::overhead) : std::max(default_own_growth, tolerance);

  Metric& now = cell.metrics.at(name);
  const Comparison overall(cell, baseline, name, circumstances);
  const double cost = overall.whole();
  const auto own_limit = [&](double overhead) {
    const double step = finest_step(cost, clock);
    const bool is_share = share * overhead >= step;
    return Limit{is_share ? share * overhead : step,
                 overhead_scale(overhead, cost, clock),
                 is_share ? format_percent(share) : amount(step, now.unit),
                 "",
                 false,
                 true};
  };
  const Limit of_cost{tolerance * cost, cost, format_percent(tolerance),
                      name == metric::overhead ? " of cost" : ""};
  Limit own = own_limit(name == metric::overhead ? overall.before() : overall.before() - 1);
  if (name != metric::overhead) own = {own.amount, cost, format_percent(own.amount / cost), "", false, true};

  // Its figures are shares of itself, whichever limit it is held to.
  const bool is_heavy = !is_written && of_cost.amount <= own.amount;
  if (is_heavy && own.scale > 0 && name == metric::overhead)
    own = {of_cost.amount, own.scale,
           format_percent(of_cost.amount / own.scale) + ", which is " + of_cost.allowed + " of cost"};
  else if (is_heavy)
    own = {of_cost.amount, own.scale, of_cost.allowed + of_cost.scale_name};
  now.tolerance = share;
  const GateFinding first = overall.check(now, own);

  const bool is_by_function =
      is_overhead_by_function(cell.metrics) || is_overhead_by_function(baseline.metrics);
  if (is_heavy || first.status == Status::fail || (!first.undecided && !is_by_function)) return {first};

  // The noise hides it, but must not hide a change that is large beside the whole.
  GateFindings findings;
  if (Metric unshown = now; !is_written) findings.push_back(overall.check(unshown, of_cost));
  if (cell.metrics.contains(metric::tracer_cost) && baseline.metrics.contains(metric::tracer_cost)) {
    const Comparison by_function(cell, baseline, metric::tracer_cost, circumstances);
    Metric& figure = cell.metrics.at(metric::tracer_cost);
    figure.tolerance = share;
    findings.push_back(by_function.check(figure, own_limit(by_function.before())));
    if (now.value != figure.value || now.baseline != figure.baseline)
      now.expected = now.value - by_function.growth();
    for (const auto member : {&Metric::change, &Metric::change_low, &Metric::change_high, &Metric::detectable,
                              &Metric::tolerance}) {
      now.*member = figure.*member;
    }
    return findings;
  }
  // Counters that cost next to nothing would never be decided, and run no code of the user's.
  const bool only_counts =
      clock == Clock::wall && !is_written && !cell.counters.empty() && cell.layers.empty();
  if (!only_counts) findings = {findings.empty() || findings[0].status != Status::fail ? first : findings[0]};
  return findings;
}

}  // namespace tracegate
