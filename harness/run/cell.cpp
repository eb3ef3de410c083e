#include "run/cell.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/units.h"
#include "judge/statistics/round_noise.h"
#include "judge/statistics/statistics.h"
#include "model/kernel_report.h"
#include "model/stacks.h"
#include "run/wall_metrics.h"

namespace tracegate {
namespace {

const char* time_unit_of(Clock clock) {
  return clock == Clock::instructions ? "virtual-ns" : "ns";
}

// An estimate that is a little low would leave events unexplained, and fail a cell that may lose them.
void settle_estimated_loss(Events& events) {
  if (!events.expected || events.seen >= *events.expected) return;
  const std::uint64_t missing = *events.expected - events.seen;
  if (std::max(missing, events.lost) - std::min(missing, events.lost) <= events.lost / 4)
    events.lost = missing;
}

Events events_of(const LayerCount& count, const Rules& rules, std::uint64_t operations) {
  Events events{.seen = count.seen, .lost = count.lost};
  if (rules.events_per_op)
    events.expected = std::llround(*rules.events_per_op * static_cast<double>(operations));
  if (count.lost_is_estimate) settle_estimated_loss(events);
  // Skipped runs of a BPF program may be any process's, so they count as lost only up to the expected total.
  const std::uint64_t whole = events.expected.value_or(UINT64_MAX);
  events.lost += std::min(count.skipped, whole - std::min(whole, events.seen + events.lost));
  events.lost_is_unknown = count.lost_is_unknown && events.lost == 0 && events.seen < whole;
  return events;
}

Metric metric_of(const Interval& interval, const std::string& unit) {
  return {interval.value, interval.low, interval.high, unit};
}

Metric percentile_metric(const Histogram& histogram, double share, const std::string& unit) {
  const Histogram::Bucket& bucket = histogram.percentile(share);
  return {bucket.mean(), static_cast<double>(bucket.low), static_cast<double>(bucket.high), unit};
}

// Only instruction counts get a `noise`. On the wall clock, a metric gets an `estimate` later.
Metric mean_metric(std::span<const double> rounds, const std::string& unit, Clock clock) {
  Metric figure = metric_of(mean_interval(rounds), unit);
  if (clock == Clock::instructions) figure.noise = noise_of(rounds);
  return figure;
}

void add_kernel_reports(Cell& cell, const Reply& reply) {
  for (const std::string& report : reply.kernel_reports) {
    if (!is_known_report(report, cell.kernel_reports)) cell.kernel_reports.push_back(report);
  }
}

void record_counters(Cell& cell, const std::vector<Counter>& counters) {
  cell.counters = counters;
  for (const Counter& counter : counters) {
    if (!counter.has_count()) continue;
    const double rate = counter.count / static_cast<double>(cell.operations);
    cell.metrics[metric::counter_prefix + counter.name] = {rate, rate, rate, "events/op"};
  }
}

void record_gauges(Cell& cell, const std::map<std::string, Gauge>& gauges, Clock clock) {
  for (const auto& [name, gauge] : gauges) {
    if (gauge.values.empty()) continue;
    const double rate = std::max(0.0, std::reduce(gauge.values.begin(), gauge.values.end())) /
                        static_cast<double>(cell.operations);
    const double value = gauge.kind == Gauge::Kind::maximum
                             ? *std::max_element(gauge.values.begin(), gauge.values.end())
                             : rate;
    const std::string unit = gauge.unit == "ns" ? time_unit_of(clock) : gauge.unit;
    Metric figure = gauge.kind == Gauge::Kind::mean ? mean_metric(gauge.values, unit, clock)
                                                    : Metric{value, value, value, unit};
    figure.higher_is_better = gauge.higher_is_better;
    // A gauge of the tracer or the workload never replaces a metric that the agent has measured.
    cell.metrics.try_emplace(name, figure);
  }
}

void record_functions(Cell& cell, const Observation& observation, const std::string& unit) {
  cell.samples.function_latency = observation.latency;
  if (observation.latency.count() > 0) {
    cell.metrics[metric::function_latency_p50] = percentile_metric(observation.latency, 0.5, unit);
    cell.metrics[metric::function_latency_p99] = percentile_metric(observation.latency, 0.99, unit);
  }
  for (const auto& [name, latency] : observation.functions) {
    if (latency.count() == 0) continue;
    double total = 0;
    for (const Histogram::Bucket& bucket : latency.buckets) total += static_cast<double>(bucket.sum);
    cell.functions.push_back({name, latency.count(), total / static_cast<double>(latency.count()),
                              latency.percentile(0.5).mean(), latency.percentile(0.99).mean()});
  }
  std::ranges::stable_sort(cell.functions, std::greater(), &FunctionCalls::calls);
}

void record_observation(Cell& cell, const Observation& observation, Clock clock) {
  record_counters(cell, observation.counters);
  record_functions(cell, observation, time_unit_of(clock));
  record_gauges(cell, observation.gauges, clock);
}

void record_programs(Cell& cell, const std::vector<CellProgram>& programs) {
  cell.programs = programs;
  double verified = 0;
  for (const CellProgram& program : programs) {
    if (!program.verifier) return;
    verified += static_cast<double>(program.verifier->instructions);
  }
  if (!programs.empty())
    cell.metrics[metric::verified_instructions] = {verified, verified, verified, "instructions"};
}

// A stack counts for the innermost program in it: one may interrupt another.
void record_program_costs(Cell& cell) {
  if (cell.profile.sampled || cell.profile.stacks.empty()) return;
  Costs by_program;
  for (const auto& [stack, cost] : cell.profile.stacks) {
    const std::size_t end = stack.rfind(" [bpf]");
    if (end == std::string::npos) continue;
    const std::size_t start = stack.rfind(';', end) + 1;
    by_program[stack.substr(start, end - start)] += cost;
  }
  for (CellProgram& program : cell.programs) program.cost = std::exchange(by_program[program.name], 0);
}

std::vector<Metrics> metrics_of_each(const std::vector<ProcessSample>& processes) {
  std::vector<Metrics> metrics;
  for (const ProcessSample& process : processes) {
    Cell alone{.operations = process.operations};
    record_observation(alone, process.observation, Clock::wall);
    metrics.push_back(std::move(alone.metrics));
  }
  return metrics;
}

void record_resources(Cell& cell, const Measurement& measured) {
  const auto add_rounds = [&](const char* name, const std::vector<double>& rounds, const char* unit) {
    if (!rounds.empty()) cell.metrics.try_emplace(name, mean_metric(rounds, unit, Clock::instructions));
  };
  add_rounds(metric::line_transfers, measured.line_transfers, "transfers/op");
  add_rounds(metric::ipis, measured.ipis, "ipis/op");
  cell.shared_lines = measured.shared_lines;
  cell.memory = measured.memory;
  if (!cell.memory) return;
  if (cell.memory->operations == 0) throw Error("its memory was counted over no operations");
  for (const auto& [name, part] : {std::pair(metric::memory_allocated, &PoolUse::allocated),
                                   std::pair(metric::memory_retained, &PoolUse::retained)}) {
    const double bytes = cell.memory->total(part);
    cell.metrics.try_emplace(name, Metric{bytes, bytes, bytes, "bytes/op"});
  }
}

bool is_whole(const std::optional<Measurement>& measured) {
  return measured && measured->operations > 0 && !measured->cost.empty() && !measured->latency_p50.empty() &&
         !measured->latency_p99.empty();
}

void record_figures(Cell& cell, Clock clock, const Reply& reply) {
  if (!is_whole(reply.measurement)) throw Error("it holds no samples");
  const Measurement& measured = *reply.measurement;
  cell.operations = measured.operations;
  cell.warnings = measured.warnings;
  cell.boot_reports = reply.boot_reports;
  for (const std::string& report : reply.boot_reports)
    cell.warnings.push_back("the kernel reported at boot: " + first_line(report));
  if (cell.planted)
    cell.warnings.push_back(format_percent(*cell.planted) + " more work was planted in this cell");
  cell.samples = {.cost = measured.cost, .control_cost = measured.control_cost, .latency = measured.latency};
  const Observation& seen = measured.observation;
  cell.events = events_of(seen.count(), cell.rules, cell.operations);
  if (!seen.layers.empty()) cell.events.lost = 0;
  for (std::size_t i = 0; i < std::min(cell.layers.size(), seen.layers.size()); ++i) {
    cell.layers[i].events = events_of(seen.layers[i], cell.layers[i].rules, cell.operations);
    cell.events.lost += cell.layers[i].events.lost;
    cell.events.lost_is_unknown |= cell.layers[i].events.lost_is_unknown;
  }
  cell.events.lost_is_unknown &= cell.events.lost == 0;

  const auto add = [&](const char* name, const std::vector<double>& rounds, const char* unit) {
    if (!rounds.empty()) cell.metrics[name] = mean_metric(rounds, unit, clock);
  };
  const char* const cost_unit = clock == Clock::instructions ? "instructions/op" : "ns/op";
  add(metric::cost, measured.cost, cost_unit);
  add(metric::consumer_cost, measured.consumer_cost, cost_unit);
  add(metric::kernel_thread_cost, measured.kernel_thread_cost, cost_unit);
  add(metric::latency_p50, measured.latency_p50, time_unit_of(clock));
  add(metric::latency_p99, measured.latency_p99, time_unit_of(clock));
  record_observation(cell, measured.observation, clock);
  if (!measured.processes.empty()) estimate_wall_metrics(cell, measured, metrics_of_each(measured.processes));
  if (!measured.observation.samples.empty())
    cell.recorded = profile_of_samples(measured.observation.samples, 100);
  cell.trace = measured.observation.trace;
  record_programs(cell, measured.programs);
  record_resources(cell, measured);
  record_profile(cell, reply);
}

// Far beyond any real figure, and so far below the largest double that judging cannot overflow.
bool is_plausible(double figure) {
  return std::abs(figure) < 1e30;
}

void check_figures(const Cell& cell) {
  for (const auto& [name, figure] : cell.metrics) {
    const Estimate estimate = figure.estimate.value_or(Estimate());
    const std::array parts{figure.value,   figure.low,           figure.high,
                           estimate.value, estimate.error,       estimate.spread,
                           estimate.slope, estimate.slope_error, figure.noise.value_or(Noise()).error};
    if (!std::ranges::all_of(parts, is_plausible)) throw Error(name + " is not a number");
  }
  if (cell.speed && !(cell.speed->step_ns > 0 && cell.speed->contention > 0 &&
                      is_plausible(cell.speed->step_ns + cell.speed->contention))) {
    throw Error("the machine has no speed");
  }
  for (const Profile* profile : {&cell.profile, &cell.recorded}) {
    for (const Costs* costs : {&profile->functions, &profile->stacks}) {
      for (const auto& [name, cost] : *costs) {
        if (!is_plausible(cost)) throw Error("the cost of a function is not a number");
      }
    }
  }
  for (const auto& [event, count] : cell.cpu_events ? cell.cpu_events->cost.counts : EventRates()) {
    if (!is_plausible(count)) throw Error("the count of an event is not a number");
  }
  for (const Histogram* histogram : {&cell.samples.latency, &cell.samples.function_latency}) {
    for (const Histogram::Bucket& bucket : histogram->buckets) {
      if (bucket.count == 0 || bucket.low > bucket.high) throw Error("a histogram is damaged");
    }
  }
}

// A kernel under test can garble what the agent sends, and that must cost no more than the cell. Returns why
// the cell was left as it was, or "".
std::string try_to_record(Cell& cell, const std::function<void(Cell&)>& record) {
  try {
    Cell filled = cell;
    record(filled);
    check_figures(filled);
    cell = std::move(filled);
    return "";
  } catch (const std::exception& error) {
    return std::string("the agent's reply makes no sense: ") + error.what();
  }
}

}  // namespace

void record_reply(Cell& cell, Clock clock, const Reply& reply) {
  cell.outcome = reply.outcome.value();
  cell.problem = reply.problem;
  cell.kernel_lacks = reply.kernel_lacks;
  add_kernel_reports(cell, reply);
  if (cell.outcome != Outcome::measured) return;
  cell.problem = try_to_record(cell, [&](Cell& filled) { record_figures(filled, clock, reply); });
  if (!cell.problem.empty()) cell.outcome = Outcome::error;
}

void record_footprint(Cell& cell, Clock clock, const Reply& reply) {
  add_kernel_reports(cell, reply);
  if (!reply.measurement) {
    cell.warnings.push_back("the footprint was not measured: " + first_line(reply.problem));
    return;
  }
  const std::map<std::string, Gauge>& gauges = reply.measurement->observation.gauges;
  const std::string problem = try_to_record(cell, [&](Cell& filled) {
    record_gauges(filled, gauges, clock);
    for (const auto& [name, gauge] : gauges) estimate_apart(filled, name, gauge.values);
  });
  if (!problem.empty()) cell.warnings.push_back("the footprint was not measured: " + problem);
}

void record_profile(Cell& cell, const Reply& reply) {
  add_kernel_reports(cell, reply);
  if (!reply.measurement) {
    cell.warnings.push_back("not explained: " + first_line(reply.problem));
    return;
  }
  for (const std::string& warning : reply.measurement->warnings) add_once(cell.warnings, warning);
  cell.profile = reply.measurement->profile;
  record_program_costs(cell);
  const Measurement& measured = *reply.measurement;
  if (measured.cpu_events) cell.cpu_events = measured.cpu_events;
  std::vector<double> in_kernel(std::min(measured.cost.size(), measured.user_cost.size()));
  for (std::size_t i = 0; i < in_kernel.size(); ++i) in_kernel[i] = measured.cost[i] - measured.user_cost[i];
  const auto add = [&](const char* name, const std::vector<double>& rounds) {
    if (!rounds.empty())
      cell.metrics.try_emplace(name, mean_metric(rounds, "instructions/op", Clock::instructions));
  };
  add(metric::kernel_cost, in_kernel);
  add(metric::user_cost, measured.user_cost);
  add(metric::tracer_cost, measured.tracer_cost);
}

}  // namespace tracegate
