// Cost in instructions, from QEMU's count of all that the guest executes. A round has two accounts: what ran
// during its operations, which counts in full, bursts included, and what ran in the idle time after them.

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "agent/instruction_meter.h"
#include "agent/measured_process.h"
#include "agent/memory/data_names.h"
#include "agent/memory/memory_pass.h"
#include "model/parameters.h"
#include "sys/bpf.h"
#include "sys/function_names.h"
#include "sys/kernel_threads.h"
#include "sys/process_table.h"
#include "tracer/tool/command_module.h"

namespace tracegate {
namespace {

constexpr unsigned empty_rounds = 3;

// What kernel threads may do for the start and end of a program, which a benchmark leaves out.
constexpr double after_a_program = 100'000;

void keep_least(Account& least, const Account& candidate) {
  if (candidate.instructions < least.instructions) least = candidate;
}

// Code that has no file. It must still be loaded.
CodeMap map_code(pid_t workload) {
  CodeMap map{.modules = module_ranges()};
  // A tool unloads its module, symbols and all, before a cost is explained.
  std::ranges::copy_if(map.modules, std::back_inserter(map.ranges),
                       [](const CodeRange& module) { return module.function.starts_with("[tracegate_"); });
  for (const JittedCode& code : loaded_bpf_code()) {
    map.ranges.push_back({place_function(code.program, "bpf"), code.address, code.address + code.size});
  }
  for (const Mapping& mapping : executable_mappings(read_about(workload, "maps"))) {
    if (mapping.path.starts_with('[')) map.ranges.push_back({mapping.path, mapping.start, mapping.end});
  }
  return map;
}

// Always sent, so that a guest runs alike with and without --explain. The host stops it once it has enough.
void describe_code(HostLink& link, const CodeMap& map) {
  link.send({.code_map = map});
  link.attach(try_read_file(mailbox::symbols_file).value_or(""));
  // The saved copy lacks modules, but the kernel takes seconds to list its symbols anew.
  if (!map.modules.empty()) link.attach(try_read_file("/proc/kallsyms").value_or(""));
}

void name_shared_lines(Bench& bench) {
  if (bench.request.workload.cpus > 1)
    bench.measurement.line_names = name_data(bench.link.shared_lines(), bench.symbols);
}

// A thread that moves between CPUs would seem to share its own stack and data. A built-in's workers are
// pinned already, so this is for a tracer's readers, and for the thread that leads the workers.
void pin_the_rest() {
  for (const pid_t process : all_processes()) {
    // That leaves out the kernel's threads, and init and the agent, whose children must not inherit it.
    if (process == 1 || process == getpid() || read_about(process, "cmdline").empty()) continue;
    for (const pid_t thread : process_tree(process)) {
      cpu_set_t allowed{};
      if (sched_getaffinity(thread, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) == 1) continue;
      CPU_ZERO(&allowed);
      CPU_SET(0, &allowed);
      sched_setaffinity(thread, sizeof allowed, &allowed);
      // Or chance would decide whether a reader preempts the worker on its CPU when it wakes.
      if (const sched_param plain{}; sched_getscheduler(thread) == SCHED_OTHER)
        sched_setscheduler(thread, SCHED_BATCH, &plain);
    }
  }
}

// The first worker shares its leader's CPU. If it could preempt the leader, it might do all its share before
// the others had their orders, and whether it does differs from boot to boot.
void start_workers_together(pid_t leader) {
  const sched_param lowest{.sched_priority = 1};
  checked(sched_setscheduler(leader, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest),
          "cannot raise the priority of the workers' leader");
}

void settle(const Bench& bench, MeasuredProcess& process) {
  // Some of attaching is put off too, such as turning a kprobe's trap into a jump.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  process.warm_up();
  const Workload& workload = bench.request.workload;
  if (workload.cpus > 1 && has_workers(workload) && bench.has_tracer()) {
    pin_the_rest();
    start_workers_together(process.workload_pid());
  }
}

// CPU times are counts of instructions too, since the clock is one. `of_kernel_threads` is for a workload
// that times itself, and so leaves them out.
void record_cost(Measurement& measurement, const MeasuredProcess& process, const Account& round,
                 std::optional<double> of_consumers, double of_kernel_threads = 0) {
  const double operations = process.operations_per_round();
  const std::optional<double> own = process.own_cost();
  const double instructions =
      own ? *own * operations + of_consumers.value_or(0) + of_kernel_threads : round.instructions;
  measurement.cost.push_back(instructions / operations);
  measurement.rounds.push_back(Account().add(round, 1 / operations).windows);
  if (!of_consumers) return;
  measurement.consumer_cost.push_back(std::max(0.0, std::min(*of_consumers, instructions)) / operations);
}

void measure_rounds(Bench& bench, InstructionMeter& meter, MeasuredProcess& process) {
  settle(bench, process);
  const Workload& workload = bench.request.workload;
  // The page allocator's per-CPU lists take some hundreds of operations to reach their length.
  if (process.repetitions_per_round() <= 200) {
    process.warm_up();
    process.warm_up();
  }
  meter.start_plugin();
  Measurement& measurement = bench.measurement;
  KernelThreads kernel_threads;
  const auto kernel_threads_ns = [&] {
    return workload.benchmark.empty() ? 0 : static_cast<double>(kernel_threads.settle_and_read());
  };

  RoundAccounts round;
  std::optional<double> consumed;
  double deferred = 0;
  const MeasuredProcess::Block block = [&](std::uint64_t repetitions) {
    kernel_threads_ns();
    const std::optional<double> before = process.consumer_ns();
    const double draining = process.draining_ns();
    round = meter.measure([&] { process.yield(); }, [&] { process.run(repetitions); });
    round.during.instructions -= process.draining_ns() - draining;
    if (before) consumed = process.consumer_ns().value_or(0) - *before;
    deferred = kernel_threads_ns();
  };

  RoundAccounts harness{{HUGE_VAL}, {HUGE_VAL}};
  double consumed_idle = HUGE_VAL;
  double deferred_idle = HUGE_VAL;
  for (unsigned i = 0; i < empty_rounds; ++i) {
    process.rehearse(block);
    keep_least(harness.during, round.during);
    keep_least(harness.after, round.after);
    consumed_idle = std::min(consumed_idle, consumed.value_or(0));
    deferred_idle = std::min(deferred_idle, deferred);
  }

  double spent = 0;
  while (needs_more(measurement.cost, spent, workload)) {
    process.measure_round(block);
    round.during = net_cost(round, harness);
    if (consumed) *consumed -= consumed_idle;
    deferred -= deferred_idle;
    record_cost(measurement, process, round.during, consumed,
                deferred * deferred_share(deferred, after_a_program));
    if (workload.builtin.empty()) process.record_latency_of_round();
    spent += round.during.instructions;
  }
  WindowMarks::finish();
  spent = 0;
  while (!workload.builtin.empty() && needs_more(measurement.latency_p50, spent, workload)) {
    process.measure_latency();
    spent += round.during.instructions;
  }
}

// The whole life of a tool that counts at its end.
struct Session {
  RoundAccounts round;  // shutting down is in `after`
  std::optional<double> consumed;
  double consumed_at_end = 0;
  Observation observation;
  CodeMap code;
};

// One round, and then the end with no gap: a tool may do its work at any time.
Session measure_session(const Bench& bench, InstructionMeter& meter, MeasuredProcess& process,
                        std::uint64_t repetitions) {
  settle(bench, process);
  process.measure_latency();
  Session session{.code = map_code(process.workload_pid())};
  meter.start_plugin();
  const auto yield = [&] { process.yield(); };
  process.observe([&] { meter.measure(yield, [&] { process.run(0); }); });
  // A tool that polls on a timer gets to read the events so far.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  const std::optional<double> before = process.consumer_ns();
  std::optional<double> at_end;
  session.observation = process.observe([&] {
    session.round = meter.measure(
        yield, [&] { process.run(repetitions); },
        [&] {
          at_end = process.consumer_ns();
          process.shut_down();
        });
  });
  if (before) {
    session.consumed = at_end.value_or(0) - *before;
    session.consumed_at_end = process.consumer_ns().value_or(0) - at_end.value_or(0);
  }
  process.tear_down_session();
  return session;
}

// `process` is the one for the empty session. On return it holds the last one started.
void measure_sessions(Bench& bench, InstructionMeter& meter, std::optional<MeasuredProcess>& process,
                      const std::function<void()>& done) {
  const Session empty = measure_session(bench, meter, *process, 0);
  if (process->counts_in_own_pass()) {
    process.reset();
    count_in_own_processes(bench);
  }
  process.emplace(bench, true);
  Session full = measure_session(bench, meter, *process, process->repetitions_per_round());
  process->record_difference(std::move(full.observation), empty.observation, process->finish_round());

  // A tool's shutdown costs about the same however many events it saw, so the empty run's is subtracted.
  Account& ending = full.round.after.add(empty.round.after, -1);
  const double share =
      deferred_share(ending.instructions, std::max(housekeeping, empty.round.after.instructions / 100));
  const Account& total = full.round.during.add(empty.round.during, -1).add(ending, share);
  if (full.consumed) {
    *full.consumed += share * (full.consumed_at_end - empty.consumed_at_end) - empty.consumed.value_or(0);
  }
  record_cost(bench.measurement, *process, total, full.consumed);
  name_shared_lines(bench);
  if (bench.request.explain) {
    process.emplace(bench, true);
    process->sample_stacks();
  }
  done();
  describe_code(bench.link, full.code);
}

}  // namespace

void measure_instructions(Bench& bench, const std::function<void()>& done) {
  InstructionMeter meter(bench.link, bench.request.workload.cpus > 1
                                         ? bench.symbols.address_of("hrtimer_interrupt")
                                         : std::nullopt);
  std::optional<MeasuredProcess> process(std::in_place, bench, bench.has_tracer());
  if (process->counts_at_end()) return measure_sessions(bench, meter, process, done);
  measure_rounds(bench, meter, *process);
  name_shared_lines(bench);
  if (bench.request.explain) process->sample_stacks();
  // Counting may load the programs anew, at other addresses.
  const CodeMap code = map_code(process->workload_pid());
  process->count_if_needed(fewest_rounds);
  if (bench.request.counts_memory) count_memory(bench, *process);
  process->tear_down();
  done();
  describe_code(bench.link, code);
}

}  // namespace tracegate
