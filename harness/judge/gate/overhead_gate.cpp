// By default an overhead has two limits. It may grow by the tolerance, as a share of the whole cost, which
// is the tighter one for a heavy tracer. And it may grow by a tenth of itself, which is the tighter one for a
// light tracer on a heavy workload. A tolerance that is written for `overhead` takes the place of both.

#include <algorithm>

#include "base/units.h"
#include "judge/gate/comparison.h"
#include "judge/statistics/round_noise.h"

namespace tracegate {
namespace {

constexpr double default_own_growth = 0.1;

// The clock's resolution. An overhead may always grow by this much.
double finest_step(const std::string& name, double cost, Clock clock) {
  if (is_estimate(name)) return finest_cycles;
  return clock == Clock::instructions ? 1 : cost / 100;
}

// Where noise hides the overhead, reports show the change of the tracer's own functions in its place.
void show_as(MetricChange& overhead, const MetricChange& by_function) {
  for (const auto member : {&MetricChange::change, &MetricChange::change_low, &MetricChange::change_high,
                            &MetricChange::detectable, &MetricChange::tolerance}) {
    overhead.*member = by_function.*member;
  }
}

}  // namespace

double overhead_scale(const std::string& name, double overhead, double cost, Clock clock) {
  return overhead < finest_step(name, cost, clock) ? 0 : overhead;
}

GateFindings check_overhead(const Cell& cell, const BaselineCell& baseline, const std::string& name,
                            const GateContext& context, MetricChanges& changes) {
  const Clock clock = context.clock;
  const Gate& gate = cell.rules.gate;
  const CostNames& names = names_around(name);
  const std::optional<double> written = written_tolerance(gate, names.overhead);
  const bool is_written = written.has_value();
  const double tolerance = gate.tolerance.value_or(default_tolerance(clock));
  const double share = written.value_or(std::max(default_own_growth, tolerance));

  MetricChange& now = changes[name];
  const Comparison overall(cell, baseline, name, context);
  const double cost = overall.whole();
  const Limit of_cost{tolerance * cost, cost, format_percent(tolerance),
                      name == names.overhead ? std::string(" of ") + names.cost : ""};
  const std::string finest_in_words = is_estimate(name) ? format_number(finest_cycles) + " cycles"
                                      : clock == Clock::instructions ? "1 instruction"
                                                                     : "1% of cost";
  // The change is reported as a share of the overhead, whichever of the two limits is the tighter.
  const auto limit_of = [&](double overhead) {
    const double scale = name == names.overhead ? overhead_scale(name, overhead, cost, clock) : cost;
    const double step = finest_step(name, cost, clock);
    const double own = std::max(share * overhead, step);
    if (!is_written && of_cost.amount <= own)
      return Limit{of_cost.amount, scale, of_cost.allowed + of_cost.scale_name};
    const std::string allowed = name != names.overhead ? format_percent(own / cost)
                                : own == step          ? finest_in_words
                                                       : format_percent(share);
    return Limit{own, scale, allowed, "", false, true};
  };
  const Limit limit = limit_of(name == names.overhead ? overall.before() : overall.before() - 1);
  now.tolerance = share;
  const GateFinding first = overall.check(now, limit);
  if (first.status == Status::fail || (!first.undecided && !limit.is_of_difference)) return {first};

  // A change that is too noisy for the tighter limit may still clearly exceed the limit on the whole cost.
  MetricChange unshown = now;
  const GateFinding of_whole = is_written ? GateFinding() : overall.check(unshown, of_cost);
  const bool has_both =
      cell.metrics.contains(names.tracer_cost) && baseline.metrics.contains(names.tracer_cost);
  const bool is_hidden =
      clock == Clock::instructions && limit.is_of_difference &&
      (hides_overhead(cell.setup, cell.metrics) || hides_overhead(baseline.setup, baseline.metrics));
  if (has_both && (first.undecided || is_hidden)) {
    const Comparison by_function(cell, baseline, names.tracer_cost, context);
    MetricChange& figure = changes[names.tracer_cost];
    figure.tolerance = share;
    const GateFinding second = by_function.check(figure, limit_of(by_function.before()));
    if (!is_overhead_by_function(cell.metrics) || now.baseline != figure.baseline)
      now.expected = cell.metrics.at(name).value - by_function.growth();
    show_as(now, figure);
    return {second, of_whole.status == Status::fail ? of_whole : GateFinding()};
  }
  if (is_hidden && !first.undecided) {
    // The gate on instructions has said so.
    if (is_estimate(name)) return {};
    return {{Status::inconclusive,
             "the workload's noise hides the overhead, and one side has no tracer_cost, which takes QEMU's "
             "plugin",
             true}};
  }
  // Perf counters cost so little that the tighter limit would stay undecided, and they run none of the
  // user's code. So the limit on the whole cost decides for them.
  const bool only_counts =
      clock == Clock::wall && !is_written && !cell.counters.empty() && cell.layers.empty();
  return {first.undecided && (only_counts || of_whole.status == Status::fail) ? of_whole : first};
}

}  // namespace tracegate
