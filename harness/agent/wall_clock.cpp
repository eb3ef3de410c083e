// Cost in CPU time. Each round is a fresh process; a traced round is paired with an untraced one, for
// which the tracer is fully detached.

#include "agent/trial.h"

namespace tracegate {
namespace {

constexpr unsigned rounds = 10;
constexpr std::uint64_t least_round_ns = 20'000'000;
// Long enough to outweigh how much a tool's end varies.
constexpr std::uint64_t least_session_ns = 200'000'000;

// The CPU time of some blocks.
struct Spent {
  BlockTimes workload;
  std::optional<double> consumers;
  std::uint64_t blocks = 0;

  void add(const BlockTimes& block) {
    workload.cpu_ns += block.cpu_ns;
    workload.elapsed_ns += block.elapsed_ns;
    ++blocks;
  }
};

std::optional<double> consumed_since(const Trial& trial, std::optional<double> before) {
  return before ? std::optional(trial.consumer_ns().value_or(0) - *before) : std::nullopt;
}

double cost_of(const Spent& spent, double operations_per_block, Measurement& measurement) {
  const double operations = operations_per_block * static_cast<double>(spent.blocks);
  if (spent.consumers) measurement.consumer_cost.push_back(*spent.consumers / operations);
  return (static_cast<double>(spent.workload.cpu_ns) + spent.consumers.value_or(0)) / operations;
}

// For a tool that counts at its end. With `empty_blocks`, there are that many and they have no operations.
Spent run_session(Trial& trial, std::optional<std::uint64_t> empty_blocks, Observation& seen) {
  trial.warm_up();
  trial.measure_latency();
  trial.observe([&] { trial.run(0); });
  Spent spent;
  const std::optional<double> before = trial.consumer_ns();
  while (empty_blocks ? spent.blocks < *empty_blocks : spent.workload.elapsed_ns < least_session_ns) {
    seen.add(trial.observe([&] { spent.add(trial.run(empty_blocks ? 0 : trial.repetitions_per_round())); }));
  }
  seen.add(trial.observe([&] { trial.shut_down(); }));
  spent.consumers = consumed_since(trial, before);
  return spent;
}

double cost_of_sessions(Bench& bench, std::optional<Trial>& trial) {
  Observation seen;
  Spent full = run_session(*trial, std::nullopt, seen);
  trial.emplace(bench, true);
  Observation seen_empty;
  const Spent empty = run_session(*trial, full.blocks, seen_empty);
  trial->record_difference(std::move(seen), std::move(seen_empty), full.blocks);
  // Not held above zero, which would bias the mean.
  if (full.consumers) *full.consumers -= empty.consumers.value_or(0);
  const double cost = cost_of(full, trial->operations_per_round(), bench.measurement);
  if (trial->counts_in_own_pass()) {
    trial.reset();
    count_in_own_trials(bench);
  }
  return cost;
}

double cost_in_fresh_process(Bench& bench, bool traced, bool is_subject) {
  std::optional<Trial> fresh(std::in_place, bench, traced);
  if (fresh->counts_at_end()) return cost_of_sessions(bench, fresh);
  Trial& trial = *fresh;
  trial.warm_up();
  trial.rehearse([&](std::uint64_t repetitions) { trial.run(repetitions); });
  // In blocks no larger than on the instruction clock, so that the same buffers are enough.
  Spent spent;
  const std::optional<double> before = trial.consumer_ns();
  double operations = 0;
  double own_ns = 0;
  while (spent.workload.elapsed_ns < least_round_ns) {
    trial.measure_round([&](std::uint64_t repetitions) { spent.add(trial.run(repetitions)); });
    operations += trial.operations_per_round();
    own_ns += trial.own_cost().value_or(0) * trial.operations_per_round();
  }
  if (trial.own_cost()) spent.workload.cpu_ns = static_cast<std::uint64_t>(own_ns);
  spent.consumers = consumed_since(trial, before);
  if (is_subject) trial.measure_latency();
  trial.count_if_needed(1);
  trial.tear_down();
  return cost_of(spent, operations / static_cast<double>(spent.blocks), bench.measurement);
}

}  // namespace

void measure_wall_time(Bench& bench) {
  const bool traced = bench.request.tracer.type != control_tracer;
  Measurement& measurement = bench.measurement;
  const auto control = [&] {
    measurement.control_cost.push_back(cost_in_fresh_process(bench, false, false));
  };
  for (unsigned round = 0; round < rounds; ++round) {
    // Taking turns to go first cancels a steady drift.
    if (traced && round % 2 == 1) control();
    measurement.cost.push_back(cost_in_fresh_process(bench, traced, true));
    if (traced && round % 2 == 0) control();
  }
  if (!bench.request.explain) return;
  Trial trial(bench, traced);
  trial.warm_up();
  trial.sample_stacks();
}

}  // namespace tracegate
