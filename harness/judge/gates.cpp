#include "judge/gates.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "judge/confidence.h"
#include "model/names.h"

namespace tracegate {
namespace {

constexpr double default_instruction_tolerance = 0.01;
constexpr double default_wall_tolerance = 0.05;
// Events per operation by which a counter may grow from 0, where any share would allow nothing.
constexpr double counter_floor = 0.01;
// Files keep nine digits. Without this slack a figure at its limit could fail only once it was read back.
constexpr double stored_precision = 1e-8;

// Whether `figure` stays at or below `limit`.
Status hold_to_limit(double figure, const Margins& margins, double limit) {
  if (figure - margins.to_fail > limit) return Status::fail;
  return figure + margins.to_pass > limit ? Status::inconclusive : Status::pass;
}

// "85 instructions", "0.5 events/op".
std::string amount(double value, std::string_view unit) {
  if (unit == "x") return format_number(value) + "x";
  if (unit == "instructions/op" || unit == "ns/op") unit = unit.substr(0, unit.find('/'));
  return fmt::format("{} {}", format_number(value), unit);
}

bool is_ratio(const Metric& figure) {
  return figure.unit == "x";
}

std::map<std::string, double> tolerances_of(const Cell& cell, const GateContext& circumstances) {
  const double tolerance = cell.rules.gate.tolerance.value_or(default_tolerance(circumstances.clock));
  std::map<std::string, double> tolerances = cell.rules.gate.metrics;
  if (cell.is_control()) {
    tolerances.try_emplace(metric::cost, tolerance);
    tolerances.try_emplace(metric::latency_p50, tolerance);
    return tolerances;
  }
  const auto overhead = tolerances.try_emplace(metric::overhead, tolerance).first;
  if (circumstances.other_cpu) {
    // Overhead that grows by a share of the cost makes the slowdown grow by the same share.
    tolerances.try_emplace(metric::slowdown, overhead->second);
    tolerances.erase(overhead);
  }
  return tolerances;
}

// Each cell has an equal share of the run's chance of a false alarm, and each check an equal share of that.
Margins margins_in(const Cell& cell, const Uncertainty& uncertainty, double leeway,
                   const GateContext& circumstances) {
  const Budget& budget = cell.rules.max_overhead;
  const std::size_t budgets = cell.is_control() ? 0 : (budget.share ? 1 : 0) + (budget.nanoseconds ? 1 : 0);
  return margins_of(uncertainty,
                    circumstances.wall_cells * (tolerances_of(cell, circumstances).size() + budgets), leeway);
}

// One metric of a cell beside the baseline's.
class Comparison {
 public:
  Comparison(const Cell& cell, const BaselineCell& baseline, const std::string& name,
             const GateContext& circumstances)
      : cell_(cell),
        baseline_(baseline),
        circumstances_(circumstances),
        now_(cell.metrics.at(name)),
        before_(baseline.metrics.at(name)),
        // For overhead it is cost, so a tiny one cannot raise an alarm.
        whole_(name == metric::overhead ? metric::cost : name),
        is_estimated_(now_.estimate && before_.estimate),
        expectation_(expect()) {}

  std::optional<double> expected() const {
    return is_estimated_ ? std::optional(expectation_.value) : std::nullopt;
  }
  double growth() const { return (is_estimated_ ? now_.estimate->value : now_.value) - expectation_.value; }
  // What changes and tolerances are shares of.
  double scale() const { return expectation_.scale; }

  Margins margins(double limit) const {
    if (circumstances_.clock == Clock::instructions) return {};
    if (!is_estimated_) {
      // Both are from a release that kept only intervals.
      const double both = (now_.high - now_.low + before_.high - before_.low) / 2;
      return {both, both};
    }
    return margins_in(cell_, expectation_.of_growth, limit, circumstances_);
  }

 private:
  struct Expectation {
    double value = 0;
    double scale = 0;
    Uncertainty of_growth;
  };

  Expectation expect() const {
    if (!is_estimated_) return {before_.value, std::abs(baseline_.metrics.at(whole_).value)};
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

  Expectation along_line() const {
    const Forecast own = forecast_of(before_);
    const Metric& whole = baseline_.metrics.at(whole_);
    const double scale = std::abs(forecast_of(whole).value);
    const Estimate& now = *now_.estimate;
    const double excess = std::max(excess_shown_by(whole), excess_shown_by(cell_.metrics.at(whole_)));
    const Uncertainty drift =
        sum_of({between_runs(*before_.estimate, now, scale), between_neighbours(own.value, excess)});
    return {own.value, scale, sum_of({{now.error, now.degrees}, own.uncertainty, unless_interleaved(drift)})};
  }

  static double excess_shown_by(const Metric& figure) {
    return figure.estimate ? excess_of(figure.estimate->bands) : 0;
  }

  Uncertainty unless_interleaved(const Uncertainty& drift) const {
    return circumstances_.interleaved ? Uncertainty() : drift;
  }

  Forecast forecast_of(const Metric& before) const {
    if (!before.estimate) return {before.value};
    const Speed& then = baseline_.speed.value();
    // The gauge's loops say nothing of how two models of CPU compare at other work.
    if (circumstances_.other_cpu) return forecast(*before.estimate, then, then, 0);
    return forecast(*before.estimate, then, cell_.speed.value(),
                    distance_between(before.estimate->bands, now_.estimate->bands));
  }

  std::optional<Expectation> like_with_like(const Match& own, const Match& whole) const {
    const double whole_now = cell_.metrics.at(whole_).estimate->value;
    if (whole.after <= 0 || whole_now <= 0) return std::nullopt;
    // From the speed of the shared bands to today's mean.
    const double factor = whole_now / whole.after;
    const double scale = factor * std::abs(whole.before);
    const Uncertainty drift = sum_of(
        {between_matches(*before_.estimate, scale), between_neighbours(factor * own.before, whole.excess)});
    return Expectation{
        now_.estimate->value - factor * (own.after - own.before), scale,
        sum_of({{factor * own.uncertainty.error, own.uncertainty.degrees}, unless_interleaved(drift)})};
  }

  std::vector<Match> matches_of(const Metric& before, const Metric& now) const {
    if (circumstances_.other_cpu || !before.estimate || !now.estimate) return {};
    return match_at_speed(*before.estimate, baseline_.speed.value(), *now.estimate, cell_.speed.value());
  }

  const Cell& cell_;
  const BaselineCell& baseline_;
  const GateContext& circumstances_;
  const Metric& now_;
  const Metric& before_;
  std::string whole_;
  bool is_estimated_;
  Expectation expectation_;
};

GateFinding check_gate(const std::string& name, Metric& now, const Comparison& comparison, double tolerance) {
  const double scale = comparison.scale();
  const bool has_floor = scale == 0 && name.starts_with(metric::counter_prefix);
  const double limit =
      (has_floor ? counter_floor : tolerance * scale) + stored_precision * (scale + std::abs(now.value));
  const std::string allowed = has_floor ? amount(counter_floor, now.unit) : format_percent(tolerance);
  const char* const whole = name == metric::overhead ? " of cost" : "";

  const double growth = comparison.growth();
  const double worsening = now.higher_is_better ? -growth : growth;
  const Margins margins = comparison.margins(limit);
  const double low = growth - (now.higher_is_better ? margins.to_pass : margins.to_fail);
  const double high = growth + (now.higher_is_better ? margins.to_fail : margins.to_pass);
  if (comparison.expected() && scale > 0) {
    now.change_low = low / scale;
    now.change_high = high / scale;
    now.detectable = (limit + margins.to_fail) / scale;
  }

  const Status status = hold_to_limit(worsening, margins, limit);
  if (status == Status::inconclusive) {
    const auto size = [&](double value) {
      return scale > 0 ? format_percent(value / scale) : amount(value, now.unit);
    };
    const auto bound = [&](double value) { return (value > 0 ? "+" : "") + size(value); };
    return {
        status,
        fmt::format("{} changed by between {} and {}{}, too noisy to tell; tolerance {}; the smallest change "
                    "that could have been seen is {}",
                    name, bound(low), bound(high), whole, allowed, size(limit + margins.to_fail)),
        true};
  }
  const bool improved = hold_to_limit(-worsening, margins, limit) == Status::fail;
  if (status == Status::pass && !improved) return {};

  const double size = std::abs(growth);
  const std::string share = scale > 0 ? ", " + format_percent(size / scale) + whole : " from 0";
  return {status, fmt::format("{} {} by {}{}; tolerance {}", name, growth < 0 ? "fell" : "grew",
                              amount(size, now.unit), share, allowed)};
}

Margins budget_margins(const Cell& cell, const Metric& overhead, double limit_share,
                       const GateContext& circumstances) {
  if (circumstances.clock == Clock::instructions) return {};
  const Metric& cost = cell.metrics.at(metric::cost);
  if (!overhead.estimate || !cost.estimate)
    return {overhead.value - overhead.low, overhead.high - overhead.value};
  const Estimate& estimate = *overhead.estimate;
  const double control = cost.value - overhead.value;
  // A limit that is a share of the control's cost errs with it, and in the same direction as the overhead.
  const double of_limit = limit_share * std::abs(control / cost.value) * cost.estimate->error;
  // A tracer may always have been right at its budget, so there is no leeway.
  return margins_in(
      cell,
      sum_of({{estimate.error + of_limit, estimate.degrees}, between_runs(estimate, estimate, cost.value)}),
      0, circumstances);
}

const Counter* counter_of(const Cell& cell, std::string_view metric_name) {
  for (const Counter& counter : cell.counters) {
    if (metric::counter_prefix + counter.name == metric_name) return &counter;
  }
  return nullptr;
}

}  // namespace

double default_tolerance(Clock clock) {
  return clock == Clock::instructions ? default_instruction_tolerance : default_wall_tolerance;
}

GateFindings check_budgets(const Cell& cell, const GateContext& circumstances) {
  const Metric* const overhead = find_metric(cell.metrics, metric::overhead);
  if (overhead == nullptr || cell.is_control()) return {};
  const double cost = cell.metrics.at(metric::cost).value;

  GateFindings findings;
  const auto check = [&](double limit, double limit_share, const std::string& budget) {
    const Margins margins = budget_margins(cell, *overhead, limit_share, circumstances);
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
  if (const auto limit = circumstances.clock == Clock::wall ? budget.nanoseconds : budget.instructions) {
    check(*limit, 0, amount(*limit, overhead->unit));
  }
  return findings;
}

void record_changes(Cell& cell, const BaselineCell& baseline, const GateContext& circumstances) {
  for (auto& [name, now] : cell.metrics) {
    const Metric* const before = find_metric(baseline.metrics, name);
    if (before == nullptr) continue;
    now.baseline = before->value;
    if (circumstances.other_cpu && !is_ratio(now)) continue;
    const Comparison comparison(cell, baseline, name, circumstances);
    now.expected = comparison.expected();
    if (comparison.scale() > 0) now.change = comparison.growth() / comparison.scale();
  }
}

GateFindings check_gates(Cell& cell, const BaselineCell& baseline, const GateContext& circumstances) {
  GateFindings findings;
  std::map<std::string, double> tolerances = tolerances_of(cell, circumstances);

  for (const Counter& counter : cell.counters) {
    const std::string name = metric::counter_prefix + counter.name;
    if (counter.state != CounterState::not_supported || !baseline.metrics.contains(name)) continue;
    findings.push_back({Status::fail, name + " is in the baseline, but is now not supported"});
    tolerances.erase(name);
  }

  Strings not_ratios;
  for (const auto& [name, tolerance] : tolerances) {
    if (!cell.metrics.contains(name)) {
      const Counter* const counter = counter_of(cell, name);
      const std::string_view why = counter != nullptr ? name_of(counter->state) : "not reported";
      findings.push_back({Status::inconclusive, fmt::format("{} is gated, but is {}", name, why)});
      continue;
    }
    Metric& now = cell.metrics.at(name);
    now.tolerance = tolerance;
    if (!baseline.metrics.contains(name)) {
      findings.push_back({Status::inconclusive, name + " is gated, but is not in the baseline"});
    } else if (circumstances.other_cpu && !is_ratio(now)) {
      not_ratios.push_back(name);
    } else {
      findings.push_back(check_gate(name, now, {cell, baseline, name, circumstances}, tolerance));
    }
  }
  if (!not_ratios.empty()) {
    findings.push_back(
        {Status::inconclusive,
         fmt::format("{} cannot be judged: the baseline is from another CPU model, {}, so only "
                     "ratios are; keep a baseline for each model, or use --against",
                     join(not_ratios, " and "), baseline.environment.cpu_model)});
  }
  return findings;
}

bool has_regressed(const Metric& figure) {
  return figure.tolerance && figure.change &&
         (figure.higher_is_better ? -*figure.change : *figure.change) > *figure.tolerance;
}

bool has_regressed(const Cell& cell) {
  return std::any_of(cell.metrics.begin(), cell.metrics.end(),
                     [](const auto& entry) { return has_regressed(entry.second); });
}

}  // namespace tracegate
