// Cost in instructions, from QEMU's count of all that the guest executes. A round has two accounts: what ran
// during its operations, which counts in full, bursts included, and what ran in the idle time after them.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "agent/instruction_meter.h"
#include "agent/trial.h"
#include "sys/bpf.h"
#include "sys/function_names.h"

namespace tracegate {
namespace {

constexpr unsigned rounds = 5;
constexpr unsigned empty_rounds = 3;

// Work that operations put off (RCU callbacks, freeing) comes to far more than the kernel's own housekeeping,
// which lands in the idle time by luck. The ramp keeps a figure near the limit from jumping.
double deferred_share(double excess) {
  constexpr double housekeeping = 30'000;
  return std::clamp(excess / housekeeping - 1, 0.0, 1.0);
}

void keep_least(Account& least, const Account& candidate) {
  if (candidate.instructions < least.instructions) least = candidate;
}

// Only a host that has counted waits for this, so a guest does the same with and without --explain.
void describe_code(HostLink& link, CodeMap map, pid_t workload) {
  for (const BpfCode& code : loaded_bpf_code()) {
    map.ranges.push_back({place_function(code.program, "bpf"), code.address, code.address + code.size});
  }
  const std::string maps = try_read_file(fmt::format("/proc/{}/maps", workload)).value_or("");
  for (const Mapping& mapping : executable_mappings(maps)) {
    if (mapping.path.starts_with('[')) map.ranges.push_back({mapping.path, mapping.start, mapping.end});
  }
  // The saved copy lacks modules, but the kernel takes seconds to list its symbols anew.
  const bool has_modules = !try_read_file("/proc/modules").value_or("").empty();
  link.attach(try_read_file(has_modules ? "/proc/kallsyms" : mailbox::symbols_file).value_or(""));
  link.send({.code_map = map});
}

}  // namespace

void measure_instructions(Bench& bench, const std::function<void()>& done) {
  InstructionMeter meter(bench.link);
  Trial trial(bench, bench.request.tracer.type != control_tracer);
  // Some of attaching is put off too, such as turning a kprobe's trap into a jump.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  trial.warm_up();

  InstructionMeter::Round round;
  const Trial::Block block = [&](std::uint64_t repetitions) {
    round = meter.measure([&] { trial.run(0); }, [&] { trial.run(repetitions); });
  };
  InstructionMeter::Round harness{{HUGE_VAL}, {HUGE_VAL}};
  for (unsigned i = 0; i < empty_rounds; ++i) {
    trial.rehearse(block);
    keep_least(harness.during, round.during);
    keep_least(harness.after, round.after);
  }
  Account operation;
  for (unsigned i = 0; i < rounds; ++i) {
    trial.measure_round(block);
    round.after.add(harness.after, -1);
    round.during.add(harness.during, -1).add(round.after, deferred_share(round.after.instructions));
    bench.measurement.cost.push_back(round.during.instructions / trial.operations_per_round());
    operation.add(round.during, 1 / (rounds * trial.operations_per_round()));
  }
  trial.measure_latency();
  if (bench.request.explain) trial.sample_stacks();
  trial.count_if_needed(rounds);
  done();
  describe_code(bench.link, {operation.windows}, trial.workload_pid());
}

}  // namespace tracegate
