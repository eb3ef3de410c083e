#include "run/overhead.h"

#include <cmath>

#include "judge/statistics/round_noise.h"

namespace tracegate {
namespace {

// An outside tool is measured in one round, which is at least as noisy as one of the control's.
void borrow_noise(Cell& traced, const Cell& control) {
  if (traced.samples.cost.size() == 1 && traced.cpu_events && control.cpu_events) {
    for (const auto& [event, error] : control.cpu_events->cost.errors)
      traced.cpu_events->cost.errors[event] =
          error * std::sqrt(static_cast<double>(control.samples.cost.size()));
  }
  for (auto& [name, figure] : traced.metrics) {
    const Metric* const untraced = find_metric(control.metrics, name);
    if (figure.noise || untraced == nullptr || !untraced->noise) continue;
    figure.noise = {untraced->noise->error * std::sqrt(untraced->noise->degrees + 1),
                    untraced->noise->degrees};
  }
}

Metric difference_in(const Cell& traced, const Cell& control, const char* name) {
  const Metric& with = traced.metrics.at(name);
  const Metric& without = control.metrics.at(name);
  const Uncertainty both = sum_of({uncertainty_of(with), uncertainty_of(without)});
  const double value = with.value - without.value;
  const double margin = both.error * critical_t(0.05, both.degrees);
  Metric difference{value, value - margin, value + margin, with.unit};
  if (both.error > 0) difference.noise = {both.error, both.degrees};
  return difference;
}

// A tracer's clock also runs through a part of its own work. The control's profile has the function alone.
void derive_inflation(Cell& traced, const Cell& control) {
  const Metric* const reported = find_metric(traced.metrics, metric::function_latency_p50);
  if (reported == nullptr || control.profile.sampled) return;
  for (const std::string key : {"function", "roots", "functions", "attach"}) {
    const auto setting = traced.setup.find("tracer." + key);
    if (setting == traced.setup.end()) continue;
    const std::string function = setting->second.substr(setting->second.rfind('/') + 1);
    const double calls = value_in(control.profile.calls, function);
    if (calls < 0.5) return;
    const double untraced = control.profile.with_callees(function) / calls;
    if (untraced <= 0) return;
    traced.metrics[metric::function_latency_untraced] = {untraced, untraced, untraced, reported->unit};
    traced.metrics[metric::function_latency_inflation] = {
        reported->value / untraced, reported->low / untraced, reported->high / untraced, "x"};
    return;
  }
}

}  // namespace

void derive_overhead(Cell& traced, const Cell& control) {
  if (traced.outcome != Outcome::measured || control.outcome != Outcome::measured) return;
  borrow_noise(traced, control);
  derive_inflation(traced, control);
  Metric overhead = difference_in(traced, control, metric::cost);
  // `tracer_cost` misses what the tracer makes other code do. So it stands in only for a difference that is
  // mostly noise, and not for one that clearly disagrees with it.
  const double reach = reach_of_noise(traced.setup, traced.metrics.at(metric::cost).value, overhead);
  const Metric* const own = find_metric(traced.metrics, metric::tracer_cost);
  if (own != nullptr && reach > std::max(finest_reach, own->value / 2) &&
      std::abs(own->value - overhead.value) <= reach)
    overhead = *own;
  traced.metrics[metric::overhead] = overhead;
  if (auto& events = traced.cpu_events; events && control.cpu_events) {
    events->overhead = is_overhead_by_function(traced.metrics)
                           ? events->tracer_cost
                           : difference_of(events->cost, control.cpu_events->cost);
  }
  traced.metrics[metric::latency_overhead] = difference_in(traced, control, metric::latency_p50);

  const double untraced = control.metrics.at(metric::cost).value;
  if (untraced <= 0) return;
  Metric& slowdown = traced.metrics[metric::slowdown] = {
      1 + overhead.value / untraced, 1 + overhead.low / untraced, 1 + overhead.high / untraced, "x"};
  if (overhead.noise) slowdown.noise = {overhead.noise->error / untraced, overhead.noise->degrees};
}

}  // namespace tracegate
