// Cost in CPU time. Each round is a fresh process; a traced round is paired with an untraced one, for
// which the tracer is fully detached.

#include "agent/trial.h"

namespace tracegate {
namespace {

constexpr unsigned rounds = 10;
constexpr std::uint64_t least_round_ns = 20'000'000;

double cost_in_fresh_process(Bench& bench, bool traced, bool is_subject) {
  Trial trial(bench, traced);
  trial.warm_up();
  trial.rehearse([&](std::uint64_t repetitions) { trial.run(repetitions); });
  // In blocks no larger than on the instruction clock, so that the same buffers are enough.
  BlockTimes total;
  double operations = 0;
  while (total.elapsed_ns < least_round_ns) {
    trial.measure_round([&](std::uint64_t repetitions) {
      const BlockTimes block = trial.run(repetitions);
      total.cpu_ns += block.cpu_ns;
      total.elapsed_ns += block.elapsed_ns;
    });
    operations += trial.operations_per_round();
  }
  if (is_subject) trial.measure_latency();
  trial.count_if_needed(1);
  return static_cast<double>(total.cpu_ns) / operations;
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
