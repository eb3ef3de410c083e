#include "run/wall_metrics.h"

#include "base/median.h"
#include "judge/statistics/estimate.h"
#include "judge/statistics/statistics.h"

namespace tracegate {
namespace {

std::vector<Speed> speeds_of(const Measurement& measured, Speed ProcessSample::*which) {
  std::vector<Speed> speeds;
  speeds.reserve(measured.processes.size());
  for (const ProcessSample& process : measured.processes) speeds.push_back(process.*which);
  return speeds;
}

// The figure that is shown becomes the one that is judged.
void replace_figure(Metric& figure, const Levelled& levelled) {
  const Estimate& estimate = figure.estimate.emplace(estimate_of(levelled));
  const double margin = critical_t(0.05, estimate.degrees) * estimate.error;
  figure.value = estimate.value;
  figure.low = estimate.value - margin;
  figure.high = estimate.value + margin;
}

Sensitivity sensitivity_of(const std::string& name, const Metric& figure) {
  if (figure.unit == "ns/op" || name.ends_with("-clock")) return Sensitivity::of_other_work();
  // Cycles do not follow the clock, but those spent waiting for memory do.
  if (contains(name, "cycles") || figure.unit != "events/op") return Sensitivity::unknown();
  return Sensitivity::of_count();
}

// For the tracer's and the workload's own metrics. The value shown stays that of all processes together, such
// as the highest of the maxima.
void estimate_further(Cell& cell, const std::vector<Metrics>& further, const Speed& at) {
  for (auto& [name, figure] : cell.metrics) {
    if (figure.estimate) continue;
    std::vector<double> values;
    std::vector<Speed> speeds;
    for (std::size_t i = 0; i < further.size(); ++i) {
      const Metric* const own = find_metric(further[i], name);
      if (own == nullptr) continue;
      values.push_back(own->value);
      speeds.push_back(cell.samples.speed[i]);
    }
    if (values.size() >= 2)
      figure.estimate = estimate_of(level(values, speeds, at, sensitivity_of(name, figure)));
  }
}

}  // namespace

void estimate_wall_metrics(Cell& cell, const Measurement& measured, const std::vector<Metrics>& further) {
  Samples& samples = cell.samples;
  samples.speed = speeds_of(measured, &ProcessSample::speed);
  if (!samples.control_cost.empty())
    samples.control_speed = speeds_of(measured, &ProcessSample::control_speed);
  const Speed at = cell.speed.emplace(mean_speed(samples.speed));
  const Sensitivity of_work = cell.is_builtin() ? Sensitivity::of_builtin() : Sensitivity::of_other_work();

  const Levelled cost = level(samples.cost, samples.speed, at, of_work);
  replace_figure(cell.metrics.at(metric::cost), cost);
  const auto add_comparison = [&](const char* difference, const char* ratio, const std::string& unit,
                                  const Levelled& traced, const Levelled& control) {
    replace_figure(cell.metrics[difference] = {.unit = unit}, difference_of(traced, control));
    if (median_of(control.values) > 0)
      replace_figure(cell.metrics[ratio] = {.unit = "x"}, ratio_of(traced, control));
  };
  if (!samples.control_cost.empty()) {
    add_comparison(metric::overhead, metric::slowdown, "ns/op", cost,
                   level(samples.control_cost, samples.control_speed, at, of_work));
  }
  for (const auto& [name, values] : {std::pair{metric::consumer_cost, &measured.consumer_cost},
                                     {metric::kernel_thread_cost, &measured.kernel_thread_cost}}) {
    if (!values->empty())
      replace_figure(cell.metrics.at(name), level(*values, samples.speed, at, Sensitivity::of_other_work()));
  }

  const auto level_latency = [&](const std::vector<double>& values, Speed ProcessSample::*speed,
                                 double work) {
    // The part of a latency that is spent asleep does not follow the machine's speed.
    const double working = work / std::max(median_of(values), 1e-9);
    return level(values, speeds_of(measured, speed), at, of_work.diluted(working));
  };
  const double work = cell.metrics.at(metric::cost).value;
  const Levelled median = level_latency(measured.latency_p50, &ProcessSample::latency_speed, work);
  replace_figure(cell.metrics.at(metric::latency_p50), median);
  replace_figure(cell.metrics.at(metric::latency_p99),
                 level_latency(measured.latency_p99, &ProcessSample::latency_speed, work));
  if (!measured.control_latency_p50.empty()) {
    add_comparison(metric::latency_overhead, metric::latency_slowdown, "ns", median,
                   level_latency(measured.control_latency_p50, &ProcessSample::control_latency_speed,
                                 median_of(samples.control_cost)));
  }
  estimate_further(cell, further, at);
}

void estimate_apart(Cell& cell, const std::string& name, const std::vector<double>& values) {
  if (!cell.speed || values.size() < 2) return;
  const std::vector<Speed> speeds(values.size(), *cell.speed);
  cell.metrics.at(name).estimate = estimate_of(level(values, speeds, *cell.speed, Sensitivity::unknown()));
}

}  // namespace tracegate
