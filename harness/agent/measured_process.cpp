#include "agent/measured_process.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/programs.h"
#include "model/cell.h"
#include "model/parameters.h"
#include "model/stacks.h"
#include "sys/machine.h"
#include "sys/process_table.h"
#include "tracer/perf/stack_sampler.h"
#include "tracer/stack.h"
#include "workload/builtins.h"

namespace tracegate {
namespace {

// A program that is not there fails in the workload's set-up, which says so.
fs::path program_of(const Workload& workload) {
  const std::string& name = workload.command.empty() ? workload.benchmark : workload.command[0];
  if (name.empty()) return helper_program("tracegate-workload");
  return find_program(name, fs::current_path()).value_or(name);
}

// The words of the tool that is to start the workload, if there is one. It then gets a folder.
Strings wrapper_words(const MeasureRequest& request, std::optional<TempFolder>& folder) {
  const TracerSpec& tracer = request.tracer;
  Strings all;
  for (const TracerSpec& layer : layers_of(tracer)) {
    const auto& wrap = find_tracer_type(layer.type).wrap;
    if (!wrap) continue;
    if (!folder) folder.emplace();
    const Strings words = wrap(layer.settings, layer.scope, program_of(request.workload), folder->path());
    if (!words.empty() && !all.empty()) throw Error("only one tracer of a stack can start the workload");
    if (!words.empty()) all = words;
  }
  if (all.empty()) folder.reset();
  return all;
}

}  // namespace

MeasuredProcess::MeasuredProcess(Bench& bench, bool traced)
    : bench_(bench),
      is_subject_(traced || !bench.has_tracer()),
      workload_(bench.request.workload, traced ? wrapper_words(bench.request, wrapper_folder_) : Strings()) {
  repetitions_per_round_ = workload_.repetitions_per_round();
  last_.operations = bench.request.workload.operations;
  if (wrapper_folder_) {
    wrapper_ = {workload_.wrapper_pid(), workload_.pid(), wrapper_folder_->path(),
                [this] { workload_.end_wrapper(); }};
  }
  bench_.link.send({.under_workload = false});
  if (traced) {
    const TracerSpec& spec = bench.request.tracer;
    if (!wrapper_) started_ = std::chrono::steady_clock::now();
    // Each process would repeat the warnings of the one before.
    bench.measurement.warnings.clear();
    tracer_ = attach_tracer(
        spec, {spec.settings, workload_.pid(), workload_.cpu(), bench.symbols, bench.measurement.warnings,
               bench.link.in_guest(), program_of(bench.request.workload), wrapper_ ? &*wrapper_ : nullptr});
    attach_ns_ =
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - started_).count();
    repetitions_per_round_ = std::min(repetitions_per_round_, tracer_->longest_round());
    bench.measurement.programs = tracer_->programs();
  }
  if (counts_at_end() && !bench.request.workload.benchmark.empty()) {
    throw Unsupported(
        "a tool that counts only at its end cannot count a benchmark's iterations; run the program as a "
        "'command'");
  }
  if (has_bare_form(bench.request.workload.builtin)) require_usual_pages();
  bench_.link.send({.under_workload = true});
  // Probes on libc must see a built-in's calls, and its control must then be the same program.
  if (traced && has_both_forms(bench.request.workload.builtin) && has_hooked_code(workload_.pid()))
    bench.measurement.kept_libc = true;
  workload_.set_up(bench.request.keeps_libc || bench.measurement.kept_libc);

  if (const BpfBuffers buffers = tracer_ ? tracer_->unread_buffers() : BpfBuffers(); !buffers.empty()) {
    repetitions_per_round_ =
        drainer_.fit(buffers, repetitions_per_round_, [&](std::uint64_t count) { workload_.run(count); });
  }
  // On one CPU a reader may not get to run before the round is over.
  if (tracer_ && repetitions_per_round_ > 1 && tracer_->share_of_buffers([] {})) {
    const auto share_filled = [&](std::uint64_t count) {
      return tracer_->share_of_buffers([&] { workload_.run(count); }).value();
    };
    repetitions_per_round_ =
        std::max<std::uint64_t>(repetitions_that_fit(repetitions_per_round_, share_filled), 1);
  }
}

double MeasuredProcess::operations_per_round() const {
  return static_cast<double>(repetitions_per_round_ * last_.operations);
}

BlockTimes MeasuredProcess::run(std::uint64_t repetitions) {
  const BlockTimes times = run_part(repetitions);
  drain();
  return times;
}

BlockTimes MeasuredProcess::run_part(std::uint64_t repetitions) {
  const double draining = drainer_.cpu_ns();
  drainer_.during(drainer_.has_thread() ? tracer_->unread_buffers() : BpfBuffers(),
                  [&] { last_times_ = workload_.run(repetitions); });
  // Under -icount all CPUs share one clock, so the draining thread's time is in the workload's.
  if (bench_.request.clock == Clock::instructions)
    last_times_.elapsed_ns -=
        std::min<std::uint64_t>(last_times_.elapsed_ns, std::llround(drainer_.cpu_ns() - draining));
  return last_times_;
}

void MeasuredProcess::drain() {
  if (tracer_) tracer_->drain();
}

void MeasuredProcess::lengthen_rounds(double share) {
  repetitions_per_round_ = std::llround(static_cast<double>(repetitions_per_round_) * (1 + share));
}

std::optional<double> MeasuredProcess::consumer_ns() const {
  return tracer_ ? tracer_->consumer_cpu_ns() : std::nullopt;
}

std::uint64_t MeasuredProcess::short_pass() const {
  return std::min<std::uint64_t>(repetitions_per_round_, 2048);
}

Observation MeasuredProcess::observe(const std::function<void()>& work) {
  if (tracer_) tracer_->start();
  work();
  return tracer_ ? tracer_->stop() : Observation();
}

void MeasuredProcess::detach() {
  if (counts_at_end()) shut_down();
  tracer_.reset();
}

void MeasuredProcess::warm_up() {
  // A command has already run once, in its set-up.
  if (!bench_.request.workload.builtin.empty()) observe([&] { run(short_pass()); });
}

void MeasuredProcess::rehearse(const Block& block) {
  harness_events_ = observe([&] { block(0); });
}

void MeasuredProcess::measure_round(const Block& block) {
  Observation observation = observe([&] { block(repetitions_per_round_); });
  const std::uint64_t operations = finish_round();
  if (is_subject_ && !counts_in_own_pass()) record(std::move(observation), operations);
}

std::uint64_t MeasuredProcess::finish_round() {
  last_ = workload_.last_repetition();
  return repetitions_per_round_ * last_.operations;
}

void MeasuredProcess::record_difference(Observation full, Observation empty, std::uint64_t operations) {
  if (counts_in_own_pass() && !is_counting_) return;
  // Both have lost some in warming up. A loss never goes unreported, since it makes the difference inexact.
  const auto lost_between = [](std::uint64_t in_full, std::uint64_t in_empty) {
    return in_full > in_empty ? in_full - in_empty : in_empty;
  };
  full.lost = lost_between(full.lost, empty.lost);
  // A stack is judged by its layers.
  for (std::size_t i = 0; i < std::min(full.layers.size(), empty.layers.size()); ++i) {
    full.layers[i].lost = lost_between(full.layers[i].lost, empty.layers[i].lost);
  }
  harness_events_ = std::move(empty);
  record(std::move(full), operations);
}

void MeasuredProcess::record(Observation observation, std::uint64_t operations) {
  observation.discount(harness_events_);
  const auto add_rate = [&](const std::string& name, const LayerCount& count) {
    if (count.is_of_peak || count.follows_time) return;
    const double rate = static_cast<double>(count.seen + count.lost) / static_cast<double>(operations);
    observation.gauges[name] = {Gauge::Kind::mean, "events/op", {rate}};
  };
  if (tracer_ && observation.layers.empty()) add_rate(metric::events_per_op, observation.count());
  for (std::size_t i = 0; i < observation.layers.size(); ++i)
    add_rate(metric::events_per_op + ("." + bench_.request.tracer.layers.at(i).name), observation.layers[i]);
  bench_.measurement.observation.add(observation);
  bench_.measurement.operations += operations;
}

void MeasuredProcess::measure_latency() {
  constexpr std::size_t medians = 5;
  const std::vector<std::uint64_t> durations = time_each(short_pass());
  const bool is_divisible = durations.size() >= 4 * medians && !has_workers(bench_.request.workload);
  record_latency(durations, is_divisible ? medians : 1);
}

void MeasuredProcess::record_latency_of_round() {
  const double timed_by_itself = last_.real_ns.value_or(0) * static_cast<double>(last_.operations);
  record_latency(
      {last_.real_ns ? static_cast<std::uint64_t>(std::llround(timed_by_itself)) : last_times_.elapsed_ns});
}

std::vector<std::uint64_t> MeasuredProcess::time_each(std::uint64_t repetitions) {
  std::vector<std::uint64_t> durations;
  observe([&] {
    drainer_.during(tracer_ ? tracer_->unread_buffers() : BpfBuffers(),
                    [&] { durations = workload_.time_each(repetitions); });
  });
  return durations;
}

void MeasuredProcess::record_latency(const std::vector<std::uint64_t>& durations, std::size_t medians) {
  const std::uint64_t operations = workload_.last_repetition().operations;
  const auto percentile = [&](std::span<const std::uint64_t> part, std::size_t percent) {
    std::vector sorted(part.begin(), part.end());
    const auto place = sorted.begin() + static_cast<std::ptrdiff_t>((part.size() * percent + 99) / 100 - 1);
    std::ranges::nth_element(sorted, place);
    return static_cast<double>(*place) / static_cast<double>(operations);
  };
  Measurement& measurement = bench_.measurement;
  const std::size_t length = durations.size() / medians;
  for (std::size_t i = 0; i < medians; ++i)
    measurement.latency_p50.push_back(percentile(std::span(durations).subspan(i * length, length), 50));
  measurement.latency_p99.push_back(percentile(durations, 99));
  for (const std::uint64_t duration : durations) measurement.latency.record(duration / operations);

  Observation reported{.gauges = workload_.last_metrics(bench_.request.clock)};
  if (bench_.request.workload.builtin == "wakeup") {
    reported.gauges[latency_max_metric] = {Gauge::Kind::maximum, "ns", {percentile(durations, 100)}};
  }
  measurement.observation.add(reported);
}

void MeasuredProcess::sample_stacks() {
  constexpr std::uint64_t samples_wanted = 3000;
  // Not a round number, so that it keeps no step with the workload or the timer.
  constexpr std::uint64_t period_ns = 250'007;
  constexpr std::uint64_t longest_ns = 5'000'000'000;
  Measurement& measurement = bench_.measurement;
  try {
    StackSampler sampler({.event = *parse_perf_event("cpu-clock"), .period = period_ns},
                         process_tree(workload_.pid()));
    for (std::uint64_t elapsed = 0; sampler.samples() < samples_wanted && elapsed < longest_ns;
         sampler.drain()) {
      observe([&] { elapsed += run(repetitions_per_round_).elapsed_ns; });
    }
    if (sampler.samples() == 0) throw Unsupported("the kernel took no sample");
    const double cost = std::reduce(measurement.cost.begin(), measurement.cost.end()) /
                        static_cast<double>(measurement.cost.size());
    measurement.profile = profile_of_samples(sampler.take_stacks(bench_.symbols), cost);
  } catch (const Unsupported& error) {
    measurement.warnings.push_back(std::string("not explained: ") + error.what());
  }
}

void MeasuredProcess::enable_counting() {
  tracer_->enable_counting();
  is_counting_ = true;
}

void MeasuredProcess::count_if_needed(unsigned rounds) {
  if (!counts_in_own_pass()) return;
  enable_counting();
  rehearse([&](std::uint64_t repetitions) { run(repetitions); });
  for (; rounds > 0; --rounds) {
    Observation seen = observe([&] { run(repetitions_per_round_); });
    record(std::move(seen), finish_round());
  }
}

void count_in_own_processes(Bench& bench) {
  Observation empty;
  for (const bool is_full : {false, true}) {
    MeasuredProcess process(bench, true);
    process.enable_counting();
    Observation seen = process.observe([&] {
      process.run(is_full ? process.repetitions_per_round() : 0);
      process.shut_down();
    });
    if (is_full) return process.record_difference(std::move(seen), empty, process.finish_round());
    empty = std::move(seen);
  }
}

}  // namespace tracegate
