// Cost in CPU time. Each sample is a fresh process; a traced one is paired with an untraced one, for which
// the tracer is fully detached. The machine's speed is read between the slices of their work.

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "agent/kernel_thread_meter.h"
#include "agent/measured_process.h"
#include "agent/speed_gauge.h"
#include "base/error.h"
#include "model/mid_median.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

// Processes differ by more than a longer run of one would average out, so many short ones are best.
constexpr std::uint64_t least_process_ns = 3'000'000;
// Long enough to outweigh the noise in the cost of a tool's shutdown.
constexpr std::uint64_t least_session_ns = 200'000'000;
constexpr std::uint64_t slices_per_round = 8;
constexpr std::uint64_t most_timed = 2048;
// After this a visit ends, to let the other cells have their turn.
constexpr auto longest_visit = 1s;

// Keeps us on the workload's CPU, whose speed we are to read. What we start meanwhile would inherit that.
class OnWorkloadCpu {
 public:
  explicit OnWorkloadCpu(const MeasuredProcess& process) {
    checked(sched_getaffinity(0, sizeof allowed_, &allowed_), "cannot read the CPU affinity");
    const std::optional<int> cpu = process.workload_cpu();
    if (!cpu) return;
    cpu_set_t only{};
    CPU_SET(*cpu, &only);
    checked(sched_setaffinity(0, sizeof only, &only), "cannot move to the workload's CPU");
  }
  OnWorkloadCpu(const OnWorkloadCpu&) = delete;
  OnWorkloadCpu& operator=(const OnWorkloadCpu&) = delete;
  ~OnWorkloadCpu() { sched_setaffinity(0, sizeof allowed_, &allowed_); }

 private:
  cpu_set_t allowed_{};
};

// The CPU time of some rounds.
struct Spent {
  double cpu_ns = 0;
  double least_slice_ns = HUGE_VAL;
  std::uint64_t elapsed_ns = 0;
  std::optional<double> consumers;
  std::optional<double> kernel_threads;
  std::uint64_t rounds = 0;
  double operations = 0;
  SpeedGauge gauge;

  double total_ns() const { return cpu_ns + consumers.value_or(0) + kernel_threads.value_or(0); }
};

// Some operations, timed one by one.
struct Timed {
  std::vector<std::uint64_t> durations;
  double median = 0;
  Speed speed;
};

class WallMeter {
 public:
  explicit WallMeter(Bench& bench) : bench_(bench), measurement_(bench.measurement) {
    if (KernelThreads::are_visible()) kernel_threads_.emplace();
  }

  // In a process of its own, since the waiting would slow what follows in it.
  void seek_kernel_work() {
    const Visit& visit = bench_.request.visit;
    measurement_.kernel_work = visit.kernel_work;
    if (!kernel_threads_ || visit.kernel_work == KernelWork::delayed || !visit.seeks_kernel_work) return;
    MeasuredProcess process(bench_, bench_.has_tracer());
    const KernelWork found = kernel_threads_->seek([&] {
      std::uint64_t cpu_ns = 0;
      for (std::uint64_t elapsed_ns = 0; cpu_ns < least_process_ns && elapsed_ns < 10 * least_process_ns;) {
        process.observe([&] {
          const BlockTimes times = process.run(process.repetitions_per_round());
          cpu_ns += times.cpu_ns;
          elapsed_ns += times.elapsed_ns;
        });
      }
      return static_cast<double>(cpu_ns);
    });
    measurement_.kernel_work = std::max(found, visit.kernel_work);
    if (!process.counts_at_end()) return process.tear_down();
    process.observe([&] { process.shut_down(); });
    process.tear_down_session();
  }

  void measure_control(ProcessSample& sample) {
    MeasuredProcess process(bench_, false);
    const Spent spent = run_rounds(process, 0);
    const Timed timed = time_operations(process);
    process.tear_down();
    measurement_.control_cost.push_back(spent.total_ns() / spent.operations);
    measurement_.control_latency_p50.push_back(timed.median);
    sample.control_latency_speed = timed.speed;
    sample.control_speed = spent.gauge.speed();
  }

  void measure_subject(ProcessSample& sample) {
    Observation all = std::exchange(measurement_.observation, {});
    const std::uint64_t operations_before = measurement_.operations;
    std::optional<MeasuredProcess> process(std::in_place, bench_, bench_.has_tracer());
    if (process->counts_at_end()) {
      measure_sessions(process, sample);
    } else {
      measure_rounds(*process, sample);
    }
    const Observation& own = measurement_.observation;
    sample.operations = measurement_.operations - operations_before;
    sample.observation = {.counters = own.counters, .latency = own.latency, .gauges = own.gauges};
    all.add(own);
    measurement_.observation = std::move(all);
  }

 private:
  bool is_builtin() const { return !bench_.request.workload.builtin.empty(); }

  // A command cannot be cut up, and threads that had only a few operations each would hardly meet.
  std::uint64_t slices_of(const MeasuredProcess& process) const {
    const bool is_divisible = is_builtin() && process.workload_cpu();
    return is_divisible ? std::clamp<std::uint64_t>(process.repetitions_per_round() / 8, 1, slices_per_round)
                        : 1;
  }

  // Calls `slice` with each share of the repetitions, and reads the speed equally often however many there
  // are.
  static void in_slices(std::uint64_t repetitions, std::uint64_t slices, SpeedGauge& gauge,
                        const MeasuredProcess::Block& slice) {
    for (std::uint64_t index = 0; index < slices; ++index) {
      slice((repetitions + index) / slices);
      for (std::uint64_t reading = 0; reading < slices_per_round / slices; ++reading) gauge.read();
    }
  }

  static void run_round(MeasuredProcess& process, std::uint64_t repetitions, std::uint64_t slices,
                        Spent& spent) {
    in_slices(repetitions, slices, spent.gauge, [&](std::uint64_t part) {
      const BlockTimes times = process.run_part(part);
      spent.cpu_ns += static_cast<double>(times.cpu_ns);
      spent.least_slice_ns = std::min(spent.least_slice_ns, static_cast<double>(times.cpu_ns));
      spent.elapsed_ns += times.elapsed_ns;
    });
    process.drain();
    ++spent.rounds;
  }

  // Adds what kernel threads and a server's children do during `rounds`.
  void with_other_processes(MeasuredProcess& process, Spent& spent, const std::function<void()>& rounds) {
    const auto work = [&] {
      process.servers_children_ns();
      rounds();
      return spent.cpu_ns += static_cast<double>(process.servers_children_ns());
    };
    if (kernel_threads_) {
      spent.kernel_threads = kernel_threads_->measure(work, measurement_.kernel_work);
    } else {
      work();
    }
  }

  // Rounds are no larger than on the instruction clock, so that the same buffers are enough.
  Spent run_rounds(MeasuredProcess& process, double planted) {
    const OnWorkloadCpu pinned(process);
    const std::uint64_t slices = slices_of(process);
    // A command has already run once, in its set-up.
    if (is_builtin()) process.observe([&] { process.run(process.repetitions_per_round() / slices); });
    process.lengthen_rounds(planted);
    Spent empty;
    process.rehearse([&](std::uint64_t repetitions) { run_round(process, repetitions, slices, empty); });

    Spent spent;
    const std::optional<double> before = process.consumer_ns();
    double own_ns = 0;
    with_other_processes(process, spent, [&] {
      // By CPU time as far as possible, or a busy machine would get shorter processes than an idle one.
      while (spent.cpu_ns < least_process_ns && spent.elapsed_ns < 10 * least_process_ns) {
        process.measure_round(
            [&](std::uint64_t repetitions) { run_round(process, repetitions, slices, spent); });
        own_ns += process.own_cost().value_or(0) * process.operations_per_round();
        spent.operations += process.operations_per_round();
      }
    });
    if (process.own_cost()) spent.cpu_ns = own_ns;
    // Each slice also pays for reading the clocks. The least, since an interrupt would count many times over.
    if (is_builtin()) spent.cpu_ns -= empty.least_slice_ns * static_cast<double>(slices * spent.rounds);
    spent.consumers = consumed_since(process, before);
    return spent;
  }

  static std::optional<double> consumed_since(const MeasuredProcess& process, std::optional<double> before) {
    return before ? std::optional(process.consumer_ns().value_or(0) - *before) : std::nullopt;
  }

  // A planted slowdown is extra operations, whose cost is charged to those that were asked for.
  void record_cost(const Spent& spent, double planted) {
    const double operations = spent.operations / (1 + planted);
    if (spent.consumers) measurement_.consumer_cost.push_back(*spent.consumers / operations);
    if (spent.kernel_threads) measurement_.kernel_thread_cost.push_back(*spent.kernel_threads / operations);
    measurement_.cost.push_back(spent.total_ns() / operations);
  }

  // A median from each slice, since their mean follows the mean speed and the median of all would not.
  Timed time_operations(MeasuredProcess& process) const {
    const OnWorkloadCpu pinned(process);
    const std::uint64_t round = process.repetitions_per_round();
    const std::uint64_t repetitions = std::clamp(round / 4, std::min<std::uint64_t>(round, 100), most_timed);
    const std::uint64_t slices = slices_of(process);
    SpeedGauge gauge;
    Timed timed;
    in_slices(repetitions, slices, gauge, [&](std::uint64_t part) {
      const std::vector<std::uint64_t> durations = process.time_each(part);
      timed.median +=
          mid_median(durations) / static_cast<double>(slices * process.operations_per_repetition());
      append(timed.durations, durations);
    });
    timed.speed = gauge.speed();
    return timed;
  }

  Speed measure_latency(MeasuredProcess& process) {
    const Timed timed = time_operations(process);
    process.record_latency(timed.durations);
    measurement_.latency_p50.back() = timed.median;
    return timed.speed;
  }

  void measure_rounds(MeasuredProcess& process, ProcessSample& sample) {
    const double planted = bench_.request.visit.planted;
    const Spent spent = run_rounds(process, planted);
    record_cost(spent, planted);
    sample.speed = spent.gauge.speed();
    sample.latency_speed = measure_latency(process);
    process.count_if_needed(1);
    process.tear_down();
  }

  // For a tool that counts at its end. With `idle_rounds`, there are that many and they have no operations.
  Spent run_session(MeasuredProcess& process, std::optional<std::uint64_t> idle_rounds, Observation& seen,
                    ProcessSample& sample) {
    process.warm_up();
    const Speed latency_speed = measure_latency(process);
    if (idle_rounds) {
      // It is timed only so that the tool sees as much of it. One process gives one sample.
      measurement_.latency_p50.pop_back();
      measurement_.latency_p99.pop_back();
    } else {
      sample.latency_speed = latency_speed;
    }
    process.lengthen_rounds(bench_.request.visit.planted);
    const OnWorkloadCpu pinned(process);
    process.observe([&] { process.run(0); });
    Spent spent;
    const std::optional<double> before = process.consumer_ns();
    const std::uint64_t repetitions = idle_rounds ? 0 : process.repetitions_per_round();
    with_other_processes(process, spent, [&] {
      while (idle_rounds ? spent.rounds < *idle_rounds : spent.elapsed_ns < least_session_ns) {
        seen.add(process.observe([&] { run_round(process, repetitions, 1, spent); }));
        if (!idle_rounds) spent.operations += static_cast<double>(process.finish_round());
      }
    });
    seen.add(process.observe([&] { process.shut_down(); }));
    spent.consumers = consumed_since(process, before);
    process.tear_down_session();
    return spent;
  }

  void measure_sessions(std::optional<MeasuredProcess>& process, ProcessSample& sample) {
    Observation seen;
    Spent full = run_session(*process, std::nullopt, seen, sample);
    process.emplace(bench_, true);
    Observation seen_empty;
    const Spent empty = run_session(*process, full.rounds, seen_empty, sample);
    process->record_difference(std::move(seen), std::move(seen_empty), std::llround(full.operations));
    // Not held above zero, which would bias the mean.
    if (full.consumers) *full.consumers -= empty.consumers.value_or(0);
    record_cost(full, bench_.request.visit.planted);
    sample.speed = full.gauge.speed();
    if (!process->counts_in_own_pass()) return;
    process.reset();
    count_in_own_processes(bench_);
  }

  Bench& bench_;
  Measurement& measurement_;
  std::optional<KernelThreadMeter> kernel_threads_;
};

void explain(Bench& bench) {
  bench.measurement.cost = {bench.request.visit.known_cost};
  MeasuredProcess process(bench, bench.has_tracer());
  process.warm_up();
  process.sample_stacks();
}

}  // namespace

void measure_wall_time(Bench& bench) {
  if (bench.request.explain) return explain(bench);
  const bool traced = bench.has_tracer();
  const Visit& visit = bench.request.visit;
  std::mt19937 random(visit.seed);
  WallMeter meter(bench);
  meter.seek_kernel_work();
  const Deadline turn(longest_visit);
  for (unsigned done = 0; done < visit.processes && (done < 2 || !turn.passed()); ++done) {
    ProcessSample sample;
    const bool control_first = std::bernoulli_distribution()(random);
    const bool kept_libc = bench.measurement.kept_libc;
    if (traced && control_first) meter.measure_control(sample);
    meter.measure_subject(sample);
    // Only attaching shows that a tracer hooks libc. A control that ran without libc is then redone.
    const bool has_wrong_control = control_first && bench.measurement.kept_libc != kept_libc;
    if (has_wrong_control) {
      bench.measurement.control_cost.pop_back();
      bench.measurement.control_latency_p50.pop_back();
    }
    if (traced && (!control_first || has_wrong_control)) meter.measure_control(sample);
    bench.measurement.processes.push_back(std::move(sample));
  }
  if (!KernelThreads::are_visible()) {
    bench.measurement.warnings.emplace_back(
        "the work of kernel threads is not part of the cost: they cannot be seen from a container, or where "
        "/proc hides other users' processes");
  }
}

}  // namespace tracegate
