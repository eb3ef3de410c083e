#include "judge/gate/gates.h"

#include <fmt/format.h>

#include <cmath>

#include "base/units.h"
#include "judge/gate/comparison.h"
#include "judge/gate/cpu_events.h"
#include "judge/gate/programs.h"
#include "judge/gate/resources.h"
#include "model/names.h"

namespace tracegate {
namespace {

constexpr double events_tolerance = 0.1;
constexpr double verifier_tolerance = 0.1;
// Where the rest of a live machine adds its events to the workload's.
constexpr double shared_events_tolerance = 0.5;
// Events per operation by which a count may always move: from 0, any share would allow nothing.
constexpr double counter_floor = 0.01;

struct GateRule {
  double tolerance = 0;
  bool is_implied = false;  // it applies only to cells that have such a metric
};

bool is_event_rate(const std::string& name) {
  return name.starts_with(metric::events_per_op) && (name == metric::events_per_op || contains(name, "."));
}

bool is_rate(const std::string& unit) {
  const std::string per = unit.substr(unit.find_last_of("/-") + 1);
  return contains(unit, "/") && is_one_of(per, {"s", "sec", "ms", "us", "min"});
}

// Whether it means the same on another model of CPU.
bool is_portable(const std::string& name, const Metric& figure) {
  return figure.unit == "x" || is_event_rate(name) || name == metric::verified_instructions;
}

// `prefix` is that of the tracer's keys in the set-up.
bool sees_other_processes(const Setup& setup, const std::string& prefix) {
  const auto is = [&](const char* key, const Strings& values) {
    return setup.contains(prefix + key) && is_one_of(setup.at(prefix + key), values);
  };
  return is("scope", {"system"}) || setup.contains(prefix + "object") ||
         is("type", {"probe", "command", "bpftrace"});
}

// A time is only cycles in another unit, so its gate is theirs. The wall clock has neither.
void add_cycle_rules(std::map<std::string, GateRule>& rules, const Cell& cell, double tolerance,
                     Clock clock) {
  const Gate& gate = cell.rules.gate;
  for (const auto& [cycles, time] : {std::pair(metric::cycles, metric::estimated_time),
                                     std::pair(metric::cycles_overhead, metric::estimated_time_overhead)}) {
    if (cell.declares(cycles) || cell.declares(time)) continue;
    const bool is_written = rules.erase(cycles) + rules.erase(time) > 0;
    const bool is_usual = cell.is_control() == (std::string_view(cycles) == metric::cycles);
    if (clock == Clock::instructions && (is_written || is_usual))
      rules[cycles] = {written_tolerance(gate, cycles).value_or(tolerance), !is_written};
  }
}

void add_resource_rules(std::map<std::string, GateRule>& rules, const Cell& cell, Clock clock) {
  for (const std::string& name : resource_metrics) {
    if (!is_resource(cell, name)) continue;
    if (clock == Clock::wall) {
      rules.erase(name);
    } else {
      // A tolerance may be written for scenarios of which only some have several CPUs.
      rules.try_emplace(name, GateRule{usual_resource_tolerance(cell, name)}).first->second.is_implied = true;
    }
  }
}

std::map<std::string, GateRule> rules_of(const Cell& cell, const GateContext& context) {
  const double tolerance = cell.rules.gate.tolerance.value_or(default_tolerance(context.clock));
  std::map<std::string, GateRule> rules;
  for (const auto& [name, written] : cell.rules.gate.metrics)
    rules[name] = {written,
                   is_event_rate(name) || (name == metric::verified_instructions && cell.programs.empty())};
  constexpr std::string_view declared = "workload.metrics.";
  for (const auto& [key, value] : cell.setup) {
    if (key.starts_with(declared)) rules.try_emplace(key.substr(declared.size()), GateRule{tolerance});
  }
  add_cycle_rules(rules, cell, tolerance, context.clock);
  add_resource_rules(rules, cell, context.clock);
  if (cell.is_control()) {
    rules.try_emplace(metric::cost, GateRule{tolerance});
    rules.try_emplace(metric::latency_p50, GateRule{tolerance});
    return rules;
  }

  if (context.other_cpu) rules.erase(metric::overhead);
  rules.try_emplace(context.other_cpu ? metric::slowdown : metric::overhead, GateRule{tolerance});
  const double of_latency =
      rules.contains(metric::latency_p50) ? rules.at(metric::latency_p50).tolerance : tolerance;
  rules.try_emplace(context.other_cpu ? metric::latency_slowdown : metric::latency_overhead,
                    GateRule{of_latency, true});

  rules.try_emplace(metric::verified_instructions, GateRule{verifier_tolerance, true});

  // A count that the scenario expects is checked as such.
  const auto gate_events = [&](const Rules& own, const std::string& suffix) {
    const bool is_shared = context.is_live && sees_other_processes(cell.setup, "tracer" + suffix + ".");
    const double usual = is_shared ? shared_events_tolerance : std::max(events_tolerance, tolerance);
    const auto& written = own.gate.metrics;
    if (own.events_per_op && !written.contains(metric::events_per_op)) return;
    rules.try_emplace(
        metric::events_per_op + suffix,
        GateRule{written.contains(metric::events_per_op) ? written.at(metric::events_per_op) : usual, true});
  };
  if (cell.layers.empty()) gate_events(cell.rules, "");
  for (const Layer& layer : cell.layers) gate_events(layer.rules, "." + layer.tracer);
  return rules;
}

// A declared rate with no gate of its own may well lack its `higher_is_better`.
bool has_unsure_direction(const Cell& cell, const std::string& name) {
  const Metric& now = cell.metrics.at(name);
  return cell.declares(name) && !cell.rules.gate.metrics.contains(name) && !now.higher_is_better &&
         is_rate(now.unit);
}

bool is_two_sided(const Cell& cell, const std::string& name) {
  return is_event_rate(name) || has_unsure_direction(cell, name);
}

Limit limit_of(const Cell& cell, const BaselineCell& baseline, const std::string& name, double tolerance,
               const Comparison& comparison) {
  const double scale = comparison.whole();
  Limit limit{tolerance * scale, scale, format_percent(tolerance)};
  if (name == metric::tracer_cost)
    limit = {tolerance * comparison.before(), comparison.before(), limit.allowed};
  if (name == metric::kernel_thread_cost) limit.scale_name = " of cost";
  if (name == metric::latency_overhead) {
    limit.scale_name = " of latency_p50";
    // What the overhead is allowed to add takes time too.
    const auto written = cell.rules.gate.metrics.find(metric::overhead);
    const Metric* const overhead = find_metric(baseline.metrics, metric::overhead);
    if (written != cell.rules.gate.metrics.end() && !cell.rules.gate.metrics.contains(name) &&
        overhead != nullptr && scale > 0) {
      limit.amount += written->second * std::abs(overhead->value);
      limit.allowed = format_percent(limit.amount / scale);
    }
  }
  if (const double floor = is_resource(cell, name) ? resource_floor(cell, name) : 0; floor > limit.amount) {
    limit = {floor, scale >= floor ? scale : 0,
             amount(std::round(floor * 100) / 100, cell.metrics.at(name).unit)};
  }
  limit.is_two_sided = is_two_sided(cell, name);
  if (has_unsure_direction(cell, name)) limit.allowed += " either way, as it has no higher_is_better";
  if (scale == 0 && (is_event_rate(name) || name.starts_with(metric::counter_prefix)))
    limit = {counter_floor, 0, amount(counter_floor, "events/op"), "", limit.is_two_sided};
  return limit;
}

const Counter* counter_of(const Cell& cell, std::string_view metric_name) {
  for (const Counter& counter : cell.counters) {
    if (metric::counter_prefix + counter.name == metric_name) return &counter;
  }
  return nullptr;
}

GateFindings check_gate(const Cell& cell, const BaselineCell& baseline, const std::string& name,
                        const GateRule& rule, const GateContext& context, MetricChanges& changes) {
  if (name == metric::overhead || (name == metric::cycles_overhead && cell.cpu_events) ||
      (name == metric::slowdown && context.other_cpu && !cell.rules.gate.metrics.contains(name))) {
    return check_overhead(cell, baseline, name, context, changes);
  }
  const Comparison comparison(cell, baseline, name, context);
  GateFinding finding =
      comparison.check(changes[name], limit_of(cell, baseline, name, rule.tolerance, comparison));
  if (finding.status == Status::fail && holds_own_program(name) && cell.is_builtin() &&
      context.clock == Clock::instructions && context.other_build && !context.own_program_growth) {
    finding = {Status::error,
               finding.reason +
                   "\nthat may be tracegate's own code: the baseline is from another build, and "
                   "only the QEMU plugin, which was not loaded, can tell"};
  }
  return {finding};
}

Strings causes_of(const GateFinding& finding, const Cell& cell, const BaselineCell& baseline,
                  const std::string& name, const GateContext& context) {
  if (finding.reason.empty() || finding.status == Status::inconclusive) return {};
  if (is_resource(cell, name)) return changed_resources(cell, baseline, name);
  if (is_estimate(name) && context.machine != nullptr)
    return changed_events(cell, baseline, name, *context.machine);
  return finding.status == Status::fail ? grown_programs(cell, baseline, name) : Strings();
}

GateFinding lacks_estimate(const Cell& cell, const std::string& name) {
  return {Status::inconclusive,
          name + (cell.metrics.contains(name)
                      ? " cannot be judged: the baseline has no counts of CPU events; measure it again"
                      : " cannot be judged: the baseline has an estimate, and this run has none")};
}

GateFinding lacks_count(const Cell& cell, const std::string& name) {
  return {Status::inconclusive,
          name + (cell.metrics.contains(name)
                      ? " cannot be judged: the baseline has no count of it; measure it again"
                      : " cannot be judged: the baseline has a count of it, and this run has none")};
}

// A line that every CPU writes costs far more than the few instructions that it saves.
bool shares_more_lines(const Cell& cell, const BaselineCell& baseline) {
  const Metric* const now = find_metric(cell.metrics, metric::line_transfers);
  const Metric* const before = find_metric(baseline.metrics, metric::line_transfers);
  return is_resource(cell, metric::line_transfers) && now != nullptr && before != nullptr &&
         now->value - before->value > resource_floor(cell, metric::line_transfers);
}

bool trades_instructions_for_cycles(const Cell& cell, const MetricChanges& changes) {
  const auto growth = [&](const CostNames& names) {
    const char* const name = cell.is_control() ? names.cost : names.overhead;
    if (!changes.contains(name) || !cell.metrics.contains(name)) return 0.0;
    const double now = cell.metrics.at(name).value;
    return now - changes.at(name).expected.value_or(changes.at(name).baseline.value_or(now));
  };
  return cell.cpu_events && growth(counted_names) < 0 && growth(cycle_names) > 0;
}

}  // namespace

std::optional<double> written_tolerance(const Gate& gate, const std::string& name) {
  const Strings names = name == metric::cycles ? Strings{name, metric::estimated_time, metric::cost}
                        : name == metric::cycles_overhead
                            ? Strings{name, metric::estimated_time_overhead, metric::overhead}
                            : Strings{name};
  for (const std::string& written : names) {
    if (gate.metrics.contains(written)) return gate.metrics.at(written);
  }
  return std::nullopt;
}

const CostNames& names_around(const std::string& name) {
  return is_estimate(name) ? cycle_names : counted_names;
}

double default_tolerance(Clock clock) {
  return clock == Clock::instructions ? 0.01 : 0.05;
}

std::size_t count_gates(const Cell& cell, const GateContext& context) {
  return std::ranges::count_if(rules_of(cell, context), [&](const auto& rule) {
    return !rule.second.is_implied || cell.metrics.contains(rule.first);
  });
}

MetricChanges changes_against(const Cell& cell, const BaselineCell& baseline, const GateContext& context) {
  MetricChanges changes;
  for (const auto& [name, now] : cell.metrics) {
    const Metric* const before = find_metric(baseline.metrics, name);
    if (before == nullptr) continue;
    changes[name].baseline = before->value;
    if (context.other_cpu && !is_portable(name, now)) continue;
    const Comparison comparison(cell, baseline, name, context);
    changes[name].expected = comparison.expected();
    const CostNames& names = names_around(name);
    const double scale = (name == names.overhead || name == names.tracer_cost) && !cell.declares(name)
                             ? overhead_scale(name, comparison.before(), comparison.whole(), context.clock)
                             : comparison.whole();
    if (scale > 0) changes[name].change = comparison.growth() / scale;
  }
  return changes;
}

GateFindings check_gates(const Cell& cell, const BaselineCell& baseline, const GateContext& context,
                         MetricChanges& changes) {
  GateFindings findings;
  std::map<std::string, GateRule> rules = rules_of(cell, context);
  for (const Counter& counter : cell.counters) {
    const std::string name = metric::counter_prefix + counter.name;
    if (counter.state != CounterState::not_supported || !baseline.metrics.contains(name)) continue;
    findings.push_back({Status::fail, name + " is in the baseline, but is now not supported"});
    rules.erase(name);
  }

  Strings not_portable;
  for (const auto& [name, rule] : rules) {
    if (rule.is_implied && (is_estimate(name) || is_resource(cell, name)) &&
        cell.metrics.contains(name) != baseline.metrics.contains(name)) {
      findings.push_back(is_estimate(name) ? lacks_estimate(cell, name) : lacks_count(cell, name));
      continue;
    }
    if (!cell.metrics.contains(name)) {
      if (rule.is_implied && !baseline.metrics.contains(name)) continue;
      const Counter* const counter = counter_of(cell, name);
      const std::string_view why = counter != nullptr ? name_of(counter->state) : "not reported";
      findings.push_back({Status::error, fmt::format("{} is gated, but is {}", name, why)});
      continue;
    }
    const Metric& now = cell.metrics.at(name);
    changes[name].tolerance = rule.tolerance;
    if (!baseline.metrics.contains(name)) {
      findings.push_back({Status::error, name + " is gated, but is not in the baseline; save that again"});
    } else if (context.other_cpu && !is_portable(name, now)) {
      not_portable.push_back(name);
    } else {
      for (GateFinding& finding : check_gate(cell, baseline, name, rule, context, changes)) {
        for (const std::string& line : causes_of(finding, cell, baseline, name, context))
          finding.reason += "\n" + line;
        findings.push_back(std::move(finding));
      }
      if (name == metric::line_transfers && is_resource(cell, name) &&
          findings.back().status != Status::fail) {
        if (std::string reason = newly_shared_line(cell, baseline); !reason.empty())
          findings.back() = {Status::fail, std::move(reason)};
      }
    }
  }
  if (trades_instructions_for_cycles(cell, changes) || shares_more_lines(cell, baseline)) {
    for (GateFinding& finding : findings) {
      if (finding.status == Status::pass) finding.reason.clear();
    }
  }
  if (!not_portable.empty()) {
    findings.push_back(
        {Status::inconclusive,
         fmt::format("{} cannot be judged: the baseline is from another CPU model, {}, so only "
                     "ratios are; keep a baseline for each model, or use --against",
                     join(not_portable, " and "), baseline.environment.cpu_model)});
  }
  return findings;
}

bool has_regressed(const Cell& cell, const std::string& metric) {
  const MetricChange judged = cell.judgement.of(metric);
  if (!judged.tolerance || !judged.change) return false;
  if (is_two_sided(cell, metric)) return std::abs(*judged.change) > *judged.tolerance;
  return (cell.metrics.at(metric).higher_is_better ? -*judged.change : *judged.change) > *judged.tolerance;
}

bool has_regressed(const Cell& cell) {
  return std::ranges::any_of(cell.metrics,
                             [&](const auto& entry) { return has_regressed(cell, entry.first); });
}

}  // namespace tracegate
