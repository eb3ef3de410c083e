// Cost in instructions, from QEMU's count of all that the guest executes. A round has two accounts: what ran
// during its operations, which counts in full, bursts included, and what ran in the idle time after them.

#include <sched.h>

#include <algorithm>
#include <cmath>

#include "agent/ticks.h"
#include "agent/trial.h"
#include "base/error.h"

namespace tracegate {
namespace {

constexpr unsigned rounds = 5;
constexpr unsigned empty_rounds = 3;
// Long enough for RCU callbacks that queue further ones.
constexpr std::int64_t drain_ticks = 12;

struct Round {
  double during = 0;  // less the timer ticks
  double after = 0;
};

// The agent then always runs at the same points between the workload's steps, and costs each round the same.
void outrank_the_workload() {
  const sched_param lowest{.sched_priority = 1};
  checked(sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest),
          "cannot raise the agent's priority");
}

Round run_round(Trial& trial, std::uint64_t repetitions, HostLink& link, const Ticks& ticks) {
  ticks.sleep(drain_ticks);
  Ticks::align();
  const std::uint64_t start = link.instructions();

  // Kernel threads that woke meanwhile have had to wait for the agent. The CPU does not idle while they
  // run, so the clock tells how many instructions to take off.
  const std::int64_t before_yield = instruction_time::now();
  trial.run(0);
  const std::int64_t yielded = instruction_time::now() - before_yield;

  const double first_tick = ticks.count();
  const BlockTimes times = trial.run(repetitions);
  const double ticks_passed = ticks.count() - first_tick;
  const std::uint64_t end = link.instructions();
  ticks.sleep(drain_ticks);
  const auto after = static_cast<double>(link.instructions() - end);

  // An idle CPU may skip its ticks, so only those of the busy time are sure to have happened.
  const auto executed = static_cast<double>(end - start - yielded);
  const double busy_share = std::min(1.0, executed / static_cast<double>(times.elapsed_ns + 1));
  return {executed - ticks_passed * busy_share * ticks.cost(), after};
}

// Work that operations put off (RCU callbacks, freeing) comes to far more than the kernel's own housekeeping,
// which lands in the idle time by luck. The ramp keeps a figure near the limit from jumping.
double deferred_work(double excess) {
  constexpr double housekeeping = 30'000;
  return excess * std::clamp(excess / housekeeping - 1, 0.0, 1.0);
}

}  // namespace

void measure_instructions(Bench& bench, const std::function<void()>& done) {
  outrank_the_workload();
  const Ticks ticks;
  Trial trial(bench, bench.request.tracer.type != control_tracer);
  // Some of attaching is put off too, such as turning a kprobe's trap into a jump.
  ticks.sleep(ticks.in_a_second());
  trial.warm_up();

  Round round;
  const Trial::Block block = [&](std::uint64_t repetitions) {
    round = run_round(trial, repetitions, bench.link, ticks);
  };
  Round harness{HUGE_VAL, HUGE_VAL};
  for (unsigned i = 0; i < empty_rounds; ++i) {
    trial.rehearse(block);
    harness = {std::min(harness.during, round.during), std::min(harness.after, round.after)};
  }
  for (unsigned i = 0; i < rounds; ++i) {
    trial.measure_round(block);
    const double instructions = round.during - harness.during + deferred_work(round.after - harness.after);
    bench.measurement.cost.push_back(instructions / trial.operations_per_round());
  }
  trial.measure_latency();
  trial.count_if_needed(rounds);
  done();
}

}  // namespace tracegate
