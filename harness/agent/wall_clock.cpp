// Cost in CPU time. Each sample is a fresh process; a traced one is paired with an untraced one, for which
// the tracer is fully detached. The machine's speed is read between the slices of their work.

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "agent/kernel_thread_meter.h"
#include "agent/speed_gauge.h"
#include "agent/trial.h"
#include "base/error.h"
#include "model/mid_median.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

// Processes differ by more than a longer one would gain, so many short ones tell most.
constexpr std::uint64_t least_process_ns = 3'000'000;
// Long enough to outweigh how much a tool's end varies.
constexpr std::uint64_t least_session_ns = 200'000'000;
constexpr std::uint64_t slices_per_round = 8;
constexpr std::uint64_t most_timed = 2048;
// After this a visit ends, to let the other cells have their turn.
constexpr auto longest_visit = 1s;

// Keeps us on the workload's CPU, whose speed we are to read. What we start meanwhile would inherit that.
class Beside {
 public:
  explicit Beside(const Trial& trial) {
    checked(sched_getaffinity(0, sizeof allowed_, &allowed_), "cannot read the CPU affinity");
    const std::optional<int> cpu = trial.workload_cpu();
    if (!cpu) return;
    cpu_set_t only{};
    CPU_SET(*cpu, &only);
    checked(sched_setaffinity(0, sizeof only, &only), "cannot move to the workload's CPU");
  }
  Beside(const Beside&) = delete;
  Beside& operator=(const Beside&) = delete;
  ~Beside() { sched_setaffinity(0, sizeof allowed_, &allowed_); }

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
  void seek_delayed_work() {
    const Visit& visit = bench_.request.visit;
    measurement_.found_delayed_work = visit.has_delayed_work;
    if (!kernel_threads_ || visit.has_delayed_work || !visit.seeks_delayed_work) return;
    Trial trial(bench_, bench_.request.tracer.type != control_tracer);
    measurement_.found_delayed_work = kernel_threads_->finds_delayed_work([&] {
      std::uint64_t cpu_ns = 0;
      for (std::uint64_t elapsed_ns = 0; cpu_ns < least_process_ns && elapsed_ns < 10 * least_process_ns;) {
        trial.observe([&] {
          const BlockTimes times = trial.run(trial.repetitions_per_round());
          cpu_ns += times.cpu_ns;
          elapsed_ns += times.elapsed_ns;
        });
      }
      return static_cast<double>(cpu_ns);
    });
    if (!trial.counts_at_end()) return trial.tear_down();
    trial.observe([&] { trial.shut_down(); });
    trial.tear_down_session();
  }

  void measure_control(ProcessSample& sample) {
    Trial trial(bench_, false);
    const Spent spent = run_rounds(trial, 0);
    const Timed timed = time_operations(trial);
    trial.tear_down();
    measurement_.control_cost.push_back(spent.total_ns() / spent.operations);
    measurement_.control_latency_p50.push_back(timed.median);
    sample.control_latency_speed = timed.speed;
    sample.control_speed = spent.gauge.speed();
  }

  void measure_subject(ProcessSample& sample) {
    Observation all = std::exchange(measurement_.observation, {});
    const std::uint64_t operations_before = measurement_.operations;
    std::optional<Trial> trial(std::in_place, bench_, bench_.request.tracer.type != control_tracer);
    if (trial->counts_at_end()) {
      measure_sessions(trial, sample);
    } else {
      measure_rounds(*trial, sample);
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
  std::uint64_t slices_of(const Trial& trial) const {
    const bool is_divisible = is_builtin() && trial.workload_cpu();
    return is_divisible ? std::clamp<std::uint64_t>(trial.repetitions_per_round() / 8, 1, slices_per_round)
                        : 1;
  }

  // Calls `slice` with each share of the repetitions, and reads the speed equally often however many there
  // are.
  static void in_slices(std::uint64_t repetitions, std::uint64_t slices, SpeedGauge& gauge,
                        const Trial::Block& slice) {
    for (std::uint64_t index = 0; index < slices; ++index) {
      slice((repetitions + index) / slices);
      for (std::uint64_t reading = 0; reading < slices_per_round / slices; ++reading) gauge.read();
    }
  }

  static void run_round(Trial& trial, std::uint64_t repetitions, std::uint64_t slices, Spent& spent) {
    in_slices(repetitions, slices, spent.gauge, [&](std::uint64_t part) {
      const BlockTimes times = trial.run_part(part);
      spent.cpu_ns += static_cast<double>(times.cpu_ns);
      spent.least_slice_ns = std::min(spent.least_slice_ns, static_cast<double>(times.cpu_ns));
      spent.elapsed_ns += times.elapsed_ns;
    });
    trial.drain();
    ++spent.rounds;
  }

  // Adds what kernel threads and a server's children do during `rounds`.
  void with_other_processes(Trial& trial, Spent& spent, const std::function<void()>& rounds) {
    const auto work = [&] {
      trial.servers_children_ns();
      rounds();
      return spent.cpu_ns += static_cast<double>(trial.servers_children_ns());
    };
    if (kernel_threads_) {
      spent.kernel_threads = kernel_threads_->measure(work, measurement_.found_delayed_work);
    } else {
      work();
    }
  }

  // Rounds are no larger than on the instruction clock, so that the same buffers are enough.
  Spent run_rounds(Trial& trial, double planted) {
    const Beside beside(trial);
    const std::uint64_t slices = slices_of(trial);
    // A command has already run once, in its set-up.
    if (is_builtin()) trial.observe([&] { trial.run(trial.repetitions_per_round() / slices); });
    trial.lengthen_rounds(planted);
    Spent empty;
    trial.rehearse([&](std::uint64_t repetitions) { run_round(trial, repetitions, slices, empty); });

    Spent spent;
    const std::optional<double> before = trial.consumer_ns();
    double own_ns = 0;
    with_other_processes(trial, spent, [&] {
      // By CPU time as far as possible, or a busy machine would get shorter processes than an idle one.
      while (spent.cpu_ns < least_process_ns && spent.elapsed_ns < 10 * least_process_ns) {
        trial.measure_round([&](std::uint64_t repetitions) { run_round(trial, repetitions, slices, spent); });
        own_ns += trial.own_cost().value_or(0) * trial.operations_per_round();
        spent.operations += trial.operations_per_round();
      }
    });
    if (trial.own_cost()) spent.cpu_ns = own_ns;
    // Each slice also pays for reading the clocks. The least, since an interrupt would count many times over.
    if (is_builtin()) spent.cpu_ns -= empty.least_slice_ns * static_cast<double>(slices * spent.rounds);
    spent.consumers = consumed_since(trial, before);
    return spent;
  }

  static std::optional<double> consumed_since(const Trial& trial, std::optional<double> before) {
    return before ? std::optional(trial.consumer_ns().value_or(0) - *before) : std::nullopt;
  }

  // Planted work is done, and paid for by the operations that were asked for.
  void record_cost(const Spent& spent, double planted) {
    const double operations = spent.operations / (1 + planted);
    if (spent.consumers) measurement_.consumer_cost.push_back(*spent.consumers / operations);
    if (spent.kernel_threads) measurement_.kernel_thread_cost.push_back(*spent.kernel_threads / operations);
    measurement_.cost.push_back(spent.total_ns() / operations);
  }

  // A median from each slice, since their mean follows the mean speed and the median of all would not.
  Timed time_operations(Trial& trial) const {
    const Beside beside(trial);
    const std::uint64_t round = trial.repetitions_per_round();
    const std::uint64_t repetitions = std::clamp(round / 4, std::min<std::uint64_t>(round, 100), most_timed);
    const std::uint64_t slices = slices_of(trial);
    SpeedGauge gauge;
    Timed timed;
    in_slices(repetitions, slices, gauge, [&](std::uint64_t part) {
      const std::vector<std::uint64_t> durations = trial.time_each(part);
      timed.median += mid_median(durations) / static_cast<double>(slices * trial.operations_per_repetition());
      timed.durations.insert(timed.durations.end(), durations.begin(), durations.end());
    });
    timed.speed = gauge.speed();
    return timed;
  }

  Speed measure_latency(Trial& trial) {
    const Timed timed = time_operations(trial);
    trial.record_latency(timed.durations);
    measurement_.latency_p50.back() = timed.median;
    return timed.speed;
  }

  void measure_rounds(Trial& trial, ProcessSample& sample) {
    const double planted = bench_.request.visit.planted;
    const Spent spent = run_rounds(trial, planted);
    record_cost(spent, planted);
    sample.speed = spent.gauge.speed();
    sample.latency_speed = measure_latency(trial);
    trial.count_if_needed(1);
    trial.tear_down();
  }

  // For a tool that counts at its end. With `idle_rounds`, there are that many and they have no operations.
  Spent run_session(Trial& trial, std::optional<std::uint64_t> idle_rounds, Observation& seen,
                    ProcessSample& sample) {
    trial.warm_up();
    const Speed latency_speed = measure_latency(trial);
    if (idle_rounds) {
      // It is timed only so that the tool sees as much of it. One process gives one sample.
      measurement_.latency_p50.pop_back();
      measurement_.latency_p99.pop_back();
    } else {
      sample.latency_speed = latency_speed;
    }
    trial.lengthen_rounds(bench_.request.visit.planted);
    const Beside beside(trial);
    trial.observe([&] { trial.run(0); });
    Spent spent;
    const std::optional<double> before = trial.consumer_ns();
    const std::uint64_t repetitions = idle_rounds ? 0 : trial.repetitions_per_round();
    with_other_processes(trial, spent, [&] {
      while (idle_rounds ? spent.rounds < *idle_rounds : spent.elapsed_ns < least_session_ns) {
        seen.add(trial.observe([&] { run_round(trial, repetitions, 1, spent); }));
      }
    });
    seen.add(trial.observe([&] { trial.shut_down(); }));
    spent.consumers = consumed_since(trial, before);
    trial.tear_down_session();
    return spent;
  }

  void measure_sessions(std::optional<Trial>& trial, ProcessSample& sample) {
    Observation seen;
    Spent full = run_session(*trial, std::nullopt, seen, sample);
    trial.emplace(bench_, true);
    Observation seen_empty;
    const Spent empty = run_session(*trial, full.rounds, seen_empty, sample);
    trial->record_difference(std::move(seen), std::move(seen_empty), full.rounds);
    full.operations = trial->operations_per_round() * static_cast<double>(full.rounds);
    // Not held above zero, which would bias the mean.
    if (full.consumers) *full.consumers -= empty.consumers.value_or(0);
    record_cost(full, bench_.request.visit.planted);
    sample.speed = full.gauge.speed();
    if (!trial->counts_in_own_pass()) return;
    trial.reset();
    count_in_own_trials(bench_);
  }

  Bench& bench_;
  Measurement& measurement_;
  std::optional<KernelThreadMeter> kernel_threads_;
};

void explain(Bench& bench) {
  bench.measurement.cost = {bench.request.visit.known_cost};
  Trial trial(bench, bench.request.tracer.type != control_tracer);
  trial.warm_up();
  trial.sample_stacks();
}

}  // namespace

void measure_wall_time(Bench& bench) {
  if (bench.request.explain) return explain(bench);
  const bool traced = bench.request.tracer.type != control_tracer;
  const Visit& visit = bench.request.visit;
  std::mt19937 random(visit.seed);
  WallMeter meter(bench);
  meter.seek_delayed_work();
  const Deadline turn(longest_visit);
  for (unsigned done = 0; done < visit.processes && (done < 2 || !turn.passed()); ++done) {
    ProcessSample sample;
    const bool control_first = std::bernoulli_distribution()(random);
    const bool kept_libc = bench.measurement.kept_libc;
    if (traced && control_first) meter.measure_control(sample);
    meter.measure_subject(sample);
    // That the tracer needs the built-in to keep its libc shows only now.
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
        "/proc "
        "hides other users' processes");
  }
}

}  // namespace tracegate
