#include "report/result/readings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/units.h"
#include "judge/explanation.h"
#include "judge/gate/resources.h"
#include "judge/judge.h"
#include "model/names.h"
#include "report/numbers.h"

namespace tracegate {
namespace {

constexpr std::size_t most_functions = 5;
// A glob can name hundreds of events. Beyond this many, those that stayed at 0 share a line.
constexpr std::size_t most_counters = 12;

std::string describe_latency(double p50, double p99, const KernelRun& kernel) {
  const char* const unit = kernel.clock == Clock::instructions ? "virtual-ns"
                           : kernel.has_emulated_time()        ? "emulated ns"
                                                               : "ns";
  return fmt::format("{} / {} {}", format_number(p50), format_number(p99), unit);
}

std::string describe_counter(const Counter& counter, const Cell& cell) {
  const Metric* const rate = find_metric(cell.metrics, metric::counter_prefix + counter.name);
  if (!counter.has_count()) return std::string(name_of(counter.state));
  std::string text = rate != nullptr ? format_number(rate->value) + "/op" : format_number(counter.count);
  if (counter.state == CounterState::multiplexed) {
    text += fmt::format(" (multiplexed, ran {})", format_percent(counter.running_share));
  }
  return text;
}

void add_counters(std::vector<Reading>& readings, const Cell& cell) {
  std::size_t idle = 0;
  for (const Counter& counter : cell.counters) {
    if (cell.counters.size() > most_counters && counter.state == CounterState::counted &&
        counter.count == 0) {
      ++idle;
    } else {
      readings.push_back({counter.name, describe_counter(counter, cell)});
    }
  }
  if (idle > 0) readings.push_back({"counters at 0", format_count(idle)});
}

void add_counts(std::vector<Reading>& readings, const Cell& cell) {
  if (!cell.is_control() && cell.layers.empty()) readings.push_back({"events", describe_events(cell.events)});
  for (const Layer& layer : cell.layers)
    readings.push_back({"events of " + layer.tracer, describe_events(layer.events)});
  add_counters(readings, cell);
}

// Those that no table or other reading shows.
void add_further_metrics(std::vector<Reading>& readings, const Cell& cell, const KernelRun& kernel) {
  const Strings shown{metric::cost,
                      metric::overhead,
                      metric::slowdown,
                      metric::kernel_cost,
                      metric::user_cost,
                      metric::latency_overhead,
                      metric::latency_slowdown,
                      metric::latency_p50,
                      metric::latency_p99,
                      metric::function_latency_p50,
                      metric::function_latency_p99,
                      metric::function_latency_untraced,
                      metric::function_latency_inflation};
  for (const auto& [name, figure] : cell.metrics) {
    if (is_one_of(name, shown) || name.starts_with(metric::counter_prefix)) continue;
    if ((cell.cpu_events && is_estimate(name)) || is_resource(cell, name)) continue;
    const MetricChange judged = cell.judgement.of(name);
    const std::string change = judged.change ? format_change(*judged.change) : "";
    // The counts and the overhead tell these, unless there is something to add.
    if (name.starts_with(metric::events_per_op) && is_one_of(change, {"", "0.0%"})) continue;
    if (name == metric::tracer_cost && !is_overhead_by_function(cell.metrics) && !judged.tolerance) continue;
    if (name == metric::kernel_thread_cost && figure.low < cell.metrics.at(metric::cost).value / 100)
      continue;
    const std::string value(trim(format_number(figure.value) + " " + unit_on(kernel, figure)));
    readings.push_back({name, change.empty() ? value : fmt::format("{} ({})", value, change)});
  }
}

void add_hottest(std::vector<Reading>& readings, const Profile& recorded) {
  const Explanation hottest = compare_profiles(recorded, nullptr);
  for (std::size_t i = 0; i < std::min(hottest.size(), most_functions); ++i) {
    readings.push_back({fmt::format("hottest {}", i + 1),
                        format_percent(hottest[i].after / 100) + " " + hottest[i].function});
  }
}

}  // namespace

std::string describe_events(const Events& events) {
  const std::string expected = events.expected ? " of " + format_count(*events.expected) : "";
  return fmt::format("{}{}, {}", format_count(events.seen), expected,
                     events.lost_is_unknown ? "losses unknown" : format_count(events.lost) + " lost");
}

std::vector<Reading> brief_readings_of(const Cell& cell, const KernelRun& kernel) {
  std::vector<Reading> readings;
  if (cell.outcome != Outcome::measured) return readings;
  add_counts(readings, cell);
  if (!count_problem(cell)) add_further_metrics(readings, cell, kernel);
  return readings;
}

std::vector<Reading> readings_of(const Cell& cell, const KernelRun& kernel) {
  std::vector<Reading> readings;
  if (cell.outcome != Outcome::measured) return readings;
  const auto add_latency = [&](const char* name, const char* p50_name, const char* p99_name) {
    const Metric* const p50 = find_metric(cell.metrics, p50_name);
    const Metric* const p99 = find_metric(cell.metrics, p99_name);
    if (p50 == nullptr || p99 == nullptr) return;
    readings.push_back({name, describe_latency(p50->value, p99->value, kernel)});
  };

  add_counts(readings, cell);
  // A cell that missed events has too low a latency, just as it has too low a cost.
  if (count_problem(cell)) return readings;
  if (cell.metrics.contains(metric::kernel_cost) && cell.metrics.contains(metric::user_cost)) {
    readings.push_back(
        {"kernel / user",
         fmt::format("{} / {} {}", format_cost(cell.metrics.at(metric::kernel_cost).value),
                     format_cost(cell.metrics.at(metric::user_cost).value), cost_unit(kernel))});
  }
  add_latency("operation p50 / p99", metric::latency_p50, metric::latency_p99);
  add_latency("function p50 / p99", metric::function_latency_p50, metric::function_latency_p99);
  const Metric* const untraced = find_metric(cell.metrics, metric::function_latency_untraced);
  if (const Metric* const inflation = find_metric(cell.metrics, metric::function_latency_inflation);
      inflation != nullptr && untraced != nullptr) {
    readings.push_back({"function, untraced", fmt::format("{} {}; p50 is {:.2f} times that",
                                                          format_number(std::round(untraced->value)),
                                                          unit_on(kernel, *untraced), inflation->value)});
  }
  add_further_metrics(readings, cell, kernel);
  add_hottest(readings, cell.recorded);

  // A lone function's figures are the ones above.
  if (cell.functions.size() == 1 && cell.metrics.contains(metric::function_latency_p50)) return readings;
  const std::size_t shown = std::min(cell.functions.size(), most_functions);
  for (const FunctionCalls& calls : std::span(cell.functions).first(shown)) {
    readings.push_back(
        {calls.function + "()", count_of(calls.calls, "call") + ", " +
                                    describe_latency(calls.latency_p50, calls.latency_p99, kernel)});
  }
  if (cell.functions.size() > shown) {
    readings.push_back({"further functions", format_count(cell.functions.size() - shown)});
  }
  return readings;
}

}  // namespace tracegate
