#include "judge/gates.h"

#include <fmt/core.h>

#include <cmath>

#include "base/units.h"
#include "judge/statistics.h"
#include "model/names.h"

namespace tracegate {
namespace {

constexpr double default_instruction_tolerance = 0.01;
constexpr double default_wall_tolerance = 0.05;
// Events per operation by which a counter may grow from 0, where any share would allow nothing.
constexpr double counter_floor = 0.01;
// Files keep nine digits. Without this slack a figure at its limit could fail only once it was read back.
constexpr double stored_precision = 1e-8;

// All the statistics of a verdict: whether `figure` stays at or below `limit`.
Status hold_to_limit(const Interval& figure, double limit, Clock clock) {
  if (clock == Clock::instructions) return figure.value > limit ? Status::fail : Status::pass;
  if (figure.low > limit) return Status::fail;
  return figure.high > limit ? Status::inconclusive : Status::pass;
}

Interval difference(const Metric& minuend, const Metric& subtrahend) {
  return {minuend.value - subtrahend.value, minuend.low - subtrahend.high, minuend.high - subtrahend.low};
}

// "85 instructions", "0.5 events/op".
std::string amount(double value, std::string_view unit) {
  if (unit == "x") return format_number(value) + "x";
  if (unit == "instructions/op" || unit == "ns/op") unit = unit.substr(0, unit.find('/'));
  return fmt::format("{} {}", format_number(value), unit);
}

// What changes and tolerances are shares of. For overhead it is cost, so a tiny one cannot raise an alarm.
double scale_of(const std::string& name, const BaselineCell& baseline) {
  return std::abs(baseline.metrics.at(name == metric::overhead ? metric::cost : name).value);
}

std::map<std::string, double> tolerances_of(const Cell& cell, Clock clock) {
  const double tolerance = cell.rules.gate.tolerance.value_or(default_tolerance(clock));
  std::map<std::string, double> tolerances = cell.rules.gate.metrics;
  if (cell.is_control()) {
    tolerances.try_emplace(metric::cost, tolerance);
    tolerances.try_emplace(metric::latency_p50, tolerance);
  } else {
    tolerances.try_emplace(metric::overhead, tolerance);
  }
  return tolerances;
}

GateFinding check_gate(const std::string& name, const Metric& now, const BaselineCell& baseline,
                       double tolerance, Clock clock) {
  const Metric& before = baseline.metrics.at(name);
  const double scale = scale_of(name, baseline);
  const bool has_floor = scale == 0 && name.starts_with(metric::counter_prefix);
  const double limit =
      (has_floor ? counter_floor : tolerance * scale) + stored_precision * (scale + std::abs(now.value));
  const std::string allowed = has_floor ? amount(counter_floor, now.unit) : format_percent(tolerance);
  const char* const whole = name == metric::overhead ? " of cost" : "";

  const Interval growth = difference(now, before);
  const Interval fall = difference(before, now);
  const Status status = hold_to_limit(now.higher_is_better ? fall : growth, limit, clock);
  if (status == Status::inconclusive) {
    const auto bound = [&](double value) {
      return (value > 0 ? "+" : "") + (scale > 0 ? format_percent(value / scale) : amount(value, now.unit));
    };
    return {status, fmt::format("{} changed by between {} and {}{}, too noisy to tell; tolerance {}", name,
                                bound(growth.low), bound(growth.high), whole, allowed)};
  }
  const bool improved = hold_to_limit(now.higher_is_better ? growth : fall, limit, clock) == Status::fail;
  if (status == Status::pass && !improved) return {};

  const double size = std::abs(growth.value);
  const std::string share = scale > 0 ? ", " + format_percent(size / scale) + whole : " from 0";
  return {status, fmt::format("{} {} by {}{}; tolerance {}", name, growth.value < 0 ? "fell" : "grew",
                              amount(size, now.unit), share, allowed)};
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

GateFindings check_budgets(const Cell& cell, Clock clock) {
  const Metric* const overhead = find_metric(cell.metrics, metric::overhead);
  if (overhead == nullptr || cell.is_control()) return {};
  const double cost = cell.metrics.at(metric::cost).value;

  GateFindings findings;
  const auto check = [&](double limit, const std::string& budget) {
    const Status status = hold_to_limit({overhead->value, overhead->low, overhead->high},
                                        limit + stored_precision * cost, clock);
    GateFinding& finding = findings.emplace_back(GateFinding{status});
    if (status == Status::fail) {
      finding.reason = fmt::format("overhead is {}, over the budget of {}",
                                   amount(overhead->value, overhead->unit), budget);
    } else if (status == Status::inconclusive) {
      finding.reason =
          fmt::format("overhead is between {} and {}, too noisy to tell; budget {}",
                      format_number(overhead->low), amount(overhead->high, overhead->unit), budget);
    }
  };

  const Budget& budget = cell.rules.max_overhead;
  if (const std::optional<double> share = budget.share) {
    const double limit = *share * (cost - overhead->value);
    check(limit, fmt::format("{} ({} of the control's cost)", format_number(limit), format_percent(*share)));
  }
  if (const auto limit = clock == Clock::wall ? budget.nanoseconds : budget.instructions) {
    check(*limit, amount(*limit, overhead->unit));
  }
  return findings;
}

void record_changes(Cell& cell, const BaselineCell& baseline) {
  for (auto& [name, now] : cell.metrics) {
    const Metric* const before = find_metric(baseline.metrics, name);
    if (before == nullptr) continue;
    now.baseline = before->value;
    const double scale = scale_of(name, baseline);
    if (scale > 0) now.change = (now.value - before->value) / scale;
  }
}

GateFindings check_gates(Cell& cell, const BaselineCell& baseline, Clock clock) {
  GateFindings findings;
  std::map<std::string, double> tolerances = tolerances_of(cell, clock);

  for (const Counter& counter : cell.counters) {
    const std::string name = metric::counter_prefix + counter.name;
    if (counter.state != CounterState::not_supported || !baseline.metrics.contains(name)) continue;
    findings.push_back({Status::fail, name + " is in the baseline, but is now not supported"});
    tolerances.erase(name);
  }

  for (const auto& [name, tolerance] : tolerances) {
    if (!cell.metrics.contains(name)) {
      const Counter* const counter = counter_of(cell, name);
      const std::string_view why = counter != nullptr ? name_of(counter->state) : "not reported";
      findings.push_back({Status::inconclusive, fmt::format("{} is gated, but is {}", name, why)});
      continue;
    }
    Metric& now = cell.metrics.at(name);
    now.tolerance = tolerance;
    if (baseline.metrics.contains(name)) {
      findings.push_back(check_gate(name, now, baseline, tolerance, clock));
    } else {
      findings.push_back({Status::inconclusive, name + " is gated, but is not in the baseline"});
    }
  }
  return findings;
}

}  // namespace tracegate
