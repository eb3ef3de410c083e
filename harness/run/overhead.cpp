#include "run/overhead.h"

#include <cmath>

#include "judge/round_noise.h"

namespace tracegate {
namespace {

// An outside tool is measured in one round, which is at least as noisy as one of the control's.
void borrow_noise(Cell& traced, const Cell& control) {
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

// How far the difference of two costs may lie from the truth.
double reach_of_noise(const Cell& traced, const Metric& difference) {
  const double cost = traced.metrics.at(metric::cost).value;
  return counted_margins(uncertainty_of(difference), between_guests(traced.setup, cost), 0).to_fail;
}

bool is_hidden(const Cell& traced, const Metric& difference) {
  constexpr double least_reach = 2;
  return reach_of_noise(traced, difference) > std::max(least_reach, difference.value / 10);
}

}  // namespace

void derive_overhead(Cell& traced, const Cell& control) {
  if (traced.outcome != Outcome::measured || control.outcome != Outcome::measured) return;
  borrow_noise(traced, control);
  Metric overhead = difference_in(traced, control, metric::cost);
  // Where the two disagree, the tracer has made other code slower, and only the difference shows that.
  const Metric* const own = find_metric(traced.metrics, metric::tracer_cost);
  if (own != nullptr && is_hidden(traced, overhead) &&
      std::abs(own->value - overhead.value) <= reach_of_noise(traced, overhead)) {
    overhead = *own;
  }
  traced.metrics[metric::overhead] = overhead;
  traced.metrics[metric::latency_overhead] = difference_in(traced, control, metric::latency_p50);

  const double untraced = control.metrics.at(metric::cost).value;
  if (untraced <= 0) return;
  Metric& slowdown = traced.metrics[metric::slowdown] = {
      1 + overhead.value / untraced, 1 + overhead.low / untraced, 1 + overhead.high / untraced, "x"};
  if (overhead.noise) slowdown.noise = {overhead.noise->error / untraced, overhead.noise->degrees};
}

bool needs_tracer_cost(const Cell& traced) {
  const Metric* const overhead = find_metric(traced.metrics, metric::overhead);
  return overhead != nullptr && !traced.metrics.contains(metric::tracer_cost) && is_hidden(traced, *overhead);
}

}  // namespace tracegate
