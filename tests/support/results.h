#pragma once

// Builders for made-up results, as they are before judging.

#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "model/baseline.h"
#include "model/result.h"

namespace tracegate::made_up {

inline constexpr std::uint64_t operations = 10'000;

// A guest on the instruction clock.
inline KernelRun guest(const std::string& label, const std::string& release = "6.12.122+deb12-amd64") {
  return {.label = label,
          .spec = "debian:" + release,
          .clock = Clock::instructions,
          .environment = {.release = release,
                          .command_line = "console=ttyS0 nokaslr",
                          .image_hash = "0123456789abcdef",
                          .accelerator = "tcg",
                          .cpu_model = "max,-erms",
                          .cpu_count = 1,
                          .qemu = "7.2.15",
                          .compiler = "gcc 12.2.0",
                          .libc = "glibc 2.36",
                          .method = 1}};
}

// The running kernel, on the wall clock.
inline KernelRun host() {
  return {.label = "host",
          .spec = "host",
          .clock = Clock::wall,
          .environment = {.release = "6.1.0-59-amd64",
                          .command_line = "ro quiet",
                          .cpu_model = "AMD EPYC 7763",
                          .cpu_count = 8,
                          .compiler = "gcc 12.2.0",
                          .libc = "glibc 2.36",
                          .method = 1}};
}

inline Metric figure(double value, const std::string& unit, double margin = 0) {
  return {value, value - margin, value + margin, unit};
}

// A measured cell that saw the one event it expected for each operation. The control has no overhead.
inline Cell cell(const KernelRun& kernel, const std::string& scenario, const std::string& tracer, double cost,
                 double control_cost) {
  const bool is_wall = kernel.clock == Clock::wall;
  const std::string unit = is_wall ? "ns/op" : "instructions/op";
  const std::string time_unit = is_wall ? "ns" : "virtual-ns";
  Cell made{.kernel = kernel.label,
            .scenario = scenario,
            .tracer = tracer,
            .setup = {{"workload.builtin", scenario}, {"tracer.type", tracer}},
            .outcome = Outcome::measured,
            .operations = operations,
            .metrics = {{metric::cost, figure(cost, unit)},
                        {metric::latency_p50, figure(cost, time_unit)},
                        {metric::latency_p99, figure(cost + 40, time_unit)}},
            .samples = {.cost = {cost}}};
  if (made.is_control()) return made;
  made.rules.events_per_op = 1;
  made.events = {.seen = operations, .expected = operations};
  made.metrics[metric::overhead] = figure(cost - control_cost, unit);
  made.metrics[metric::slowdown] = figure(cost / control_cost, "x");
  return made;
}

// Adds the kernel if it is new, the control, and a cell for each tracer and its cost.
inline void add_scenario(Result& result, const KernelRun& kernel, const std::string& scenario,
                         double control_cost, const std::vector<std::pair<std::string, double>>& tracers) {
  if (result.kernels.empty() || result.kernels.back().label != kernel.label) result.kernels.push_back(kernel);
  result.cells.push_back(cell(kernel, scenario, control_tracer, control_cost, control_cost));
  for (const auto& [tracer, cost] : tracers) {
    result.cells.push_back(cell(kernel, scenario, tracer, cost, control_cost));
  }
}

// Two cells of the scenario `read`: the control, then `ebpf`.
inline Result result(const KernelRun& kernel = guest("k"), double control_cost = 1000, double cost = 2000) {
  Result made{.tool_version = "0.1.0", .created = "2026-01-31T12:00:00Z", .command = {"tracegate", "run"}};
  add_scenario(made, kernel, "read", control_cost, {{"ebpf", cost}});
  return made;
}

// By Cell::path().
inline Cell& at(Result& result, const std::string& path) {
  for (Cell& candidate : result.cells) {
    if (candidate.path() == path) return candidate;
  }
  throw Error("no cell " + path);
}

inline void set_unmeasured(Cell& cell, Outcome outcome, const std::string& problem) {
  cell = {.kernel = cell.kernel,
          .scenario = cell.scenario,
          .tracer = cell.tracer,
          .setup = cell.setup,
          .rules = cell.rules,
          .outcome = outcome,
          .problem = problem,
          .kernel_lacks = outcome == Outcome::unsupported};
}

inline void add_counter(Cell& cell, const std::string& name, double per_operation,
                        CounterState state = CounterState::counted) {
  const Counter counter{name, state, per_operation * operations,
                        state == CounterState::multiplexed ? 0.5 : 1};
  cell.counters.push_back(counter);
  if (counter.has_count()) cell.metrics[metric::counter_prefix + name] = figure(per_operation, "events/op");
}

// Every cell as it is, valid or not.
inline std::vector<Baseline> baselines_of(const Result& result) {
  std::vector<Baseline> baselines;
  for (const Cell& cell : result.cells) {
    const KernelRun& kernel = result.kernel(cell.kernel);
    if (cell.is_control()) baselines.push_back({kernel.label, kernel.clock, cell.scenario});
    baselines.back().cells.push_back({cell.tracer,
                                      kernel.environment,
                                      cell.setup,
                                      cell.contents,
                                      cell.operations,
                                      cell.events,
                                      cell.metrics,
                                      {},
                                      cell.speed});
    baselines.back().cells.back().programs = cell.programs;
    baselines.back().cells.back().cpu_events = cell.cpu_events;
    baselines.back().cells.back().shared_lines = cell.shared_lines;
    baselines.back().cells.back().memory = cell.memory;
  }
  return baselines;
}

}  // namespace tracegate::made_up
