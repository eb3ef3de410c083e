#include "judge/pricing.h"

#include <cmath>

#include "base/error.h"
#include "judge/gate/gates.h"
#include "judge/judge.h"
#include "judge/statistics/statistics.h"

namespace tracegate {
namespace {

// The errors are added as they are, and not as squares: more work in a round brings more of every event.
Metric cycles_for(const Metric& instructions, const EventCounts& events, const std::optional<Noise>& of_cost,
                  const MachineProfile& machine) {
  const double cycles = machine.cycles_of(instructions.value, events.counts);
  Metric figure{cycles, cycles, cycles, cycles_unit};
  if (!of_cost) return figure;
  double error = instructions.noise.value_or(Noise()).error * machine.price_of(instructions_price);
  for (const auto& [event, own] : events.errors) error += own * std::max(machine.price_of(event), 0.0);
  figure.noise = {error, instructions.noise.value_or(*of_cost).degrees};
  const double margin = error * critical_t(0.05, figure.noise->degrees);
  figure.low -= margin;
  figure.high += margin;
  return figure;
}

Metric time_for(Metric cycles, double ghz) {
  for (double* part : {&cycles.value, &cycles.low, &cycles.high}) *part /= ghz;
  if (cycles.noise) cycles.noise->error /= ghz;
  cycles.unit = estimated_time_unit;
  return cycles;
}

void price(Metrics& metrics, const std::optional<CpuEvents>& events, const MachineProfile& machine,
           const Environment& environment) {
  if (!events || !metrics.contains(metric::cost)) return;
  std::erase_if(metrics, [](const auto& entry) { return is_estimate(entry.first); });
  const auto add = [&](const char* CostNames::*which, const std::optional<EventCounts>& counts) {
    const Metric* const instructions = find_metric(metrics, counted_names.*which);
    if (instructions != nullptr && counts)
      metrics[cycle_names.*which] =
          cycles_for(*instructions, *counts, metrics.at(metric::cost).noise, machine);
  };
  add(&CostNames::cost, events->cost);
  add(&CostNames::overhead, events->overhead);
  add(&CostNames::tracer_cost, events->tracer_cost);
  if (!machine.calibration || !machine.suits(environment.cpu_model)) return;
  metrics[metric::estimated_time] = time_for(metrics.at(metric::cycles), machine.ghz);
  if (const Metric* const overhead = find_metric(metrics, metric::cycles_overhead))
    metrics[metric::estimated_time_overhead] = time_for(*overhead, machine.ghz);
}

std::optional<double> overhead_ns(const Result& result, const Cell& cell) {
  const KernelRun& kernel = result.kernel(cell.kernel);
  if (cell.is_control() || kernel.has_emulated_time() || count_problem(cell)) return std::nullopt;
  if (kernel.clock == Clock::wall) {
    const Metric* const overhead = find_metric(cell.metrics, metric::overhead);
    return overhead != nullptr ? std::optional(overhead->value) : std::nullopt;
  }
  const Metric* const cycles = find_metric(cell.metrics, metric::cycles_overhead);
  const MachineProfile* const machine = result.machine_of(kernel);
  if (cycles == nullptr || !cell.cpu_events || machine == nullptr) return std::nullopt;
  return cycles->value / machine->ghz;
}

// The limits and intervals were those of the old prices, and go.
void compare_anew(Cell& cell, const MachineProfile& machine, const Environment& environment) {
  MetricChanges& changes = cell.judgement.changes;
  std::erase_if(changes, [](const auto& entry) { return is_estimate(entry.first); });
  Metrics before;
  for (const char* const name : {metric::cost, metric::overhead, metric::tracer_cost}) {
    if (const std::optional<double> value = cell.judgement.of(name).baseline) before[name].value = *value;
  }
  price(before, cell.judgement.reference_events, machine, environment);
  for (const auto& [name, old] : before) {
    if (!is_estimate(name) || !cell.metrics.contains(name)) continue;
    changes[name].baseline = old.value;
    const double cycles = old.unit == cycles_unit ? old.value : old.value * machine.ghz;
    if (cycles >= finest_cycles) changes[name].change = cell.metrics.at(name).value / old.value - 1;
  }
}

}  // namespace

void price_cells(Result& result) {
  for (Cell& cell : result.cells) {
    const KernelRun& kernel = result.kernel(cell.kernel);
    if (const MachineProfile* const machine = result.machine_of(kernel))
      price(cell.metrics, cell.cpu_events, *machine, kernel.environment);
    const std::optional<double> ns = result.rate ? overhead_ns(result, cell) : std::nullopt;
    cell.cpu_share = ns ? std::optional(*ns * *result.rate / 1e9) : std::nullopt;
  }
}

BaselineCell priced_by(const MachineProfile& machine, BaselineCell baseline) {
  price(baseline.metrics, baseline.cpu_events, machine, baseline.environment);
  return baseline;
}

void price_anew(Result& result, const MachineProfile& machine) {
  const auto other =
      std::ranges::find(result.other_machines, machine.architecture, &MachineProfile::architecture);
  if (!result.machine) return;
  MachineProfile& old = other != result.other_machines.end() ? *other : *result.machine;
  if (old.architecture != machine.architecture)
    throw InputError("--machine: " + machine.name + " is for " + machine.architecture +
                     ", and no kernel of this result is");
  if (old.prices == machine.prices && old.ghz == machine.ghz && old.name == machine.name) return;
  if (result.judged_on.empty()) result.judged_on = old.name;
  old = machine;
  price_cells(result);
  for (Cell& cell : result.cells) {
    const Environment& environment = result.kernel(cell.kernel).environment;
    if (cell.cpu_events && environment.architecture == machine.architecture)
      compare_anew(cell, machine, environment);
  }
}

}  // namespace tracegate
