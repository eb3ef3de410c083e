#include "judge/gate/comparison.h"

#include <fmt/format.h>

#include <cmath>

#include "base/units.h"
#include "judge/statistics/round_noise.h"

namespace tracegate {
namespace {

std::string whole_of(const Cell& cell, const std::string& name) {
  if (cell.declares(name)) return name;
  const CostNames& names = names_around(name);
  if (name == names.overhead || name == names.tracer_cost || name == metric::kernel_thread_cost)
    return names.cost;
  return name == metric::latency_overhead ? metric::latency_p50 : name;
}

double excess_shown_by(const Metric& figure) {
  return figure.estimate ? excess_of(figure.estimate->bands) : 0;
}

// An overhead that was taken from `tracer_cost` stands in for the difference of two costs, so it is given the
// uncertainty of that difference.
Uncertainty uncertainty_in(const Metrics& metrics, const std::string& name) {
  const CostNames& names = names_around(name);
  if (name != names.overhead || !is_overhead_by_function(metrics) || !metrics.contains(names.cost))
    return uncertainty_of(metrics.at(name));
  const Uncertainty of_cost = uncertainty_of(metrics.at(names.cost));
  return sum_of({of_cost, of_cost});
}

// Many programs time themselves in milliseconds, and all rounds then tend to fall in the same one.
double timer_error(const Cell& cell, const Metric& declared) {
  constexpr double error_ns = 400'000;
  const Metric* const latency = find_metric(cell.metrics, metric::latency_p50);
  const auto operations = cell.setup.find("workload.operations");
  if (!contains(declared.unit, "virtual-") || latency == nullptr || operations == cell.setup.end()) return 0;
  // A command that prints its own count does about as much in each round.
  const auto count = static_cast<double>(
      parse_unsigned(operations->second)
          .value_or(cell.operations / std::max<std::size_t>(cell.samples.cost.size(), 1)));
  double timed_ns = latency->value * count;
  // A rate of operations reveals how long the timed part of the run was.
  if (declared.unit.ends_with("/virtual-s") && declared.value > 0)
    timed_ns = std::min(timed_ns, count / declared.value * 1e9);
  return std::abs(declared.value) * error_ns / std::max(timed_ns, 10 * error_ns);
}

}  // namespace

bool holds_own_program(const std::string& name) {
  return name == metric::cost || name == metric::latency_p50 || name == metric::latency_p99;
}

Status hold_to_limit(double figure, const Margins& margins, double limit) {
  if (figure - margins.to_fail > limit) return Status::fail;
  return figure + margins.to_pass > limit ? Status::inconclusive : Status::pass;
}

std::string amount(double value, std::string_view unit) {
  if (unit == "x") return format_number(value) + "x";
  if (unit == cycles_unit) unit = "estimated cycles";
  if (unit == "instructions/op" || unit == "ns/op") unit = unit.substr(0, unit.find('/'));
  return fmt::format("{} {}", format_number(value), unit);
}

// Each cell has an equal share of the run's chance of a false alarm, and each check an equal share of that.
Margins margins_in(const Cell& cell, const Uncertainty& uncertainty, double leeway,
                   const GateContext& context) {
  const Budget& budget = cell.rules.max_overhead;
  const std::size_t budgets = cell.is_control() ? 0 : (budget.share ? 1 : 0) + (budget.nanoseconds ? 1 : 0);
  return margins_of(uncertainty, context.wall_cells * (count_gates(cell, context) + budgets), leeway);
}

Comparison::Comparison(const Cell& cell, const BaselineCell& baseline, const std::string& name,
                       const GateContext& context)
    : cell_(cell),
      baseline_(baseline),
      context_(context),
      now_(cell.metrics.at(name)),
      before_(baseline.metrics.at(name)),
      name_(name),
      whole_(whole_of(cell, name)),
      is_estimated_(now_.estimate && before_.estimate),
      expectation_(expect()) {}

std::optional<double> Comparison::expected() const {
  return is_estimated_ || before() != before_.value ? std::optional(before()) : std::nullopt;
}

double Comparison::growth() const {
  return (is_estimated_ ? now_.estimate->value : now_.value) - expectation_.value;
}

GateFinding Comparison::check(MetricChange& judged, const Limit& given) const {
  const double scale = given.scale;
  const double limit = given.amount + stored_precision * (whole() + std::abs(now_.value));
  const bool fall_is_worse = given.is_two_sided ? growth() < 0 : now_.higher_is_better;
  const double worsening = fall_is_worse ? -growth() : growth();
  const Margins margin = margins(given);
  const double low = growth() - (fall_is_worse ? margin.to_pass : margin.to_fail);
  const double high = growth() + (fall_is_worse ? margin.to_fail : margin.to_pass);
  if (scale > 0) judged.tolerance = given.amount / scale;
  if ((is_estimated_ || margin.to_fail > 0) && scale > 0) {
    judged.change_low = low / scale;
    judged.change_high = high / scale;
    judged.detectable = (limit + margin.to_fail) / scale;
  }

  const Status status = hold_to_limit(worsening, margin, limit);
  if (status == Status::inconclusive) {
    const auto size = [&](double value) {
      return scale > 0 ? format_percent(value / scale) : amount(value, now_.unit);
    };
    const auto bound = [&](double value) { return (value > 0 ? "+" : "") + size(value); };
    return {
        status,
        fmt::format("{} changed by between {} and {}{}, too noisy to tell; tolerance {}; the smallest change "
                    "that could have been seen is {}",
                    name_, bound(low), bound(high), given.scale_name, given.allowed,
                    size(limit + margin.to_fail)),
        true};
  }
  const bool improved = hold_to_limit(-worsening, margin, limit) == Status::fail;
  if (status == Status::pass && !improved) return {};
  const double size = std::abs(growth());
  const std::string share = scale > 0 ? ", " + format_percent(size / scale) + given.scale_name
                                      : " from " + format_number(std::round(before() * 100) / 100);
  return {status, fmt::format("{} {} by {}{}; tolerance {}", name_, growth() < 0 ? "fell" : "grew",
                              amount(size, now_.unit), share, given.allowed)};
}

Margins Comparison::margins(const Limit& limit) const {
  if (name_ == metric::verified_instructions) return {};
  if (context_.clock == Clock::instructions) return margins_of_rounds(limit.amount);
  Margins margin = margins_in(cell_, expectation_.of_growth, limit.amount, context_);
  if (limit.is_of_difference)
    margin.to_pass = margins_in(cell_, expectation_.of_difference, limit.amount, context_).to_pass;
  return margin;
}

Margins Comparison::margins_of_rounds(double limit) const {
  // The loop that times operations is not the one whose instructions are counted.
  constexpr double between_timing_loops = 2;
  const bool is_of_tracer = name_ == names_around(name_).tracer_cost;
  double doubt = between_guests(cell_.setup, is_of_tracer ? before_.value : whole());
  if (cell_.declares(name_)) doubt += timer_error(cell_, before_);
  if (holds_own_program(name_) && name_ != metric::cost && cell_.is_builtin() &&
      (context_.other_build || context_.own_program_growth.value_or(OwnProgramGrowth()).instructions != 0))
    doubt += between_timing_loops;
  const Uncertainty measured =
      sum_of({uncertainty_in(cell_.metrics, name_), uncertainty_in(baseline_.metrics, name_)});
  // A guest's rounds are not independent, so what varies between them varies more between guests.
  return counted_margins(measured, std::hypot(doubt, measured.error), limit);
}

Comparison::Expectation Comparison::expect() const {
  if (!is_estimated_) {
    const OwnProgramGrowth own = context_.own_program_growth.value_or(OwnProgramGrowth());
    const double allowance = name_ == metric::cycles            ? own.cycles
                             : name_ == metric::cycles_overhead ? own.cycles_overhead
                             : holds_own_program(name_)         ? own.instructions
                                                                : 0;
    return {before_.value + allowance, std::abs(baseline_.metrics.at(whole_).value)};
  }
  Expectation best = along_line();
  const std::vector<Match> own = matches_of(before_, now_);
  const std::vector<Match> whole = matches_of(baseline_.metrics.at(whole_), cell_.metrics.at(whole_));
  // The choice rests on errors alone, and not on the change that each would show.
  for (std::size_t i = 0; i < std::min(own.size(), whole.size()); ++i) {
    const std::optional<Expectation> matched = like_with_like(own[i], whole[i]);
    if (matched && matched->of_growth.error < best.of_growth.error) best = *matched;
  }
  return best;
}

Comparison::Expectation Comparison::along_line() const {
  const Forecast own = forecast_of(before_);
  const Metric& whole = baseline_.metrics.at(whole_);
  const double scale = std::abs(forecast_of(whole).value);
  const Estimate& now = *now_.estimate;
  const double excess = std::max(excess_shown_by(whole), excess_shown_by(cell_.metrics.at(whole_)));
  const auto with_drift_of = [&](double size) {
    const Uncertainty drift =
        sum_of({between_runs(*before_.estimate, now, size), between_neighbours(own.value, excess)});
    return sum_of({{now.error, now.degrees}, own.uncertainty, unless_interleaved(drift)});
  };
  return {own.value, scale, with_drift_of(scale), with_drift_of(std::abs(own.value))};
}

std::optional<Comparison::Expectation> Comparison::like_with_like(const Match& own,
                                                                  const Match& whole) const {
  const double whole_now = cell_.metrics.at(whole_).estimate->value;
  if (whole.after <= 0 || whole_now <= 0) return std::nullopt;
  // From the speed of the shared bands to today's mean.
  const double factor = whole_now / whole.after;
  const double scale = factor * std::abs(whole.before);
  const auto with_drift_of = [&](double size) {
    const Uncertainty drift = sum_of(
        {between_matches(*before_.estimate, size), between_neighbours(factor * own.before, whole.excess)});
    return sum_of({{factor * own.uncertainty.error, own.uncertainty.degrees}, unless_interleaved(drift)});
  };
  return Expectation{now_.estimate->value - factor * (own.after - own.before), scale, with_drift_of(scale),
                     with_drift_of(factor * std::abs(own.before))};
}

Uncertainty Comparison::unless_interleaved(const Uncertainty& drift) const {
  return context_.interleaved ? Uncertainty() : drift;
}

Forecast Comparison::forecast_of(const Metric& before) const {
  if (!before.estimate) return {before.value};
  const Speed& then = baseline_.speed.value();
  // The loops that measure the machine's speed say nothing of how two models of CPU compare at other work.
  if (context_.other_cpu) return forecast(*before.estimate, then, then, 0);
  return forecast(*before.estimate, then, cell_.speed.value(),
                  distance_between(before.estimate->bands, now_.estimate->bands));
}

std::vector<Match> Comparison::matches_of(const Metric& before, const Metric& now) const {
  if (context_.other_cpu || !before.estimate || !now.estimate) return {};
  return match_at_speed(*before.estimate, baseline_.speed.value(), *now.estimate, cell_.speed.value());
}

}  // namespace tracegate
