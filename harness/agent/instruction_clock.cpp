// Cost in instructions, from QEMU's count of all that the guest executes. A round has two accounts: what ran
// during its operations, which counts in full, bursts included, and what ran in the idle time after them.

#include <algorithm>
#include <cmath>
#include <thread>

#include "agent/instruction_meter.h"
#include "agent/trial.h"

namespace tracegate {
namespace {

constexpr unsigned rounds = 5;
constexpr unsigned empty_rounds = 3;

// Work that operations put off (RCU callbacks, freeing) comes to far more than the kernel's own housekeeping,
// which lands in the idle time by luck. The ramp keeps a figure near the limit from jumping.
double deferred_work(double excess) {
  constexpr double housekeeping = 30'000;
  return excess * std::clamp(excess / housekeeping - 1, 0.0, 1.0);
}

}  // namespace

void measure_instructions(Bench& bench, const std::function<void()>& done) {
  const InstructionMeter meter(bench.link);
  Trial trial(bench, bench.request.tracer.type != control_tracer);
  // Some of attaching is put off too, such as turning a kprobe's trap into a jump.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  trial.warm_up();

  InstructionMeter::Round round;
  const Trial::Block block = [&](std::uint64_t repetitions) {
    round = meter.measure([&] { trial.run(0); }, [&] { trial.run(repetitions); });
  };
  InstructionMeter::Round harness{HUGE_VAL, HUGE_VAL};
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
