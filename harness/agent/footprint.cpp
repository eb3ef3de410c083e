#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "agent/measured_process.h"
#include "base/median.h"
#include "model/footprint.h"

namespace tracegate {
namespace {

using namespace std::chrono_literals;

double nanoseconds_for(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

// Most batches are too short to hold a timer tick.
double median_of_batches(const std::function<double()>& batch) {
  std::vector<double> costs(21);
  std::generate(costs.begin(), costs.end(), batch);
  return median_of(std::move(costs));
}

double cost_of_a_system_call() {
  constexpr int calls = 100;
  return median_of_batches([] {
    return nanoseconds_for([] {
             for (int i = 0; i < calls; ++i) getppid();
           }) /
           calls;
  });
}

double cost_of_an_operation(MeasuredProcess& bystander) {
  const std::uint64_t repetitions = std::max<std::uint64_t>(1, bystander.repetitions_per_round() / 100);
  const auto cost = [&](std::uint64_t count) {
    return median_of_batches([&] { return static_cast<double>(bystander.run(count).cpu_ns); });
  };
  return (cost(repetitions) - cost(0)) / static_cast<double>(repetitions);
}

double sum_of(const char* file, const Strings& keys) {
  double sum = 0;
  for (const std::string& line : split(read_file(file), "\n")) {
    const Strings words = split(line);
    if (words.size() > 1 && is_one_of(words[0], keys))
      sum += static_cast<double>(parse_unsigned(words[1]).value_or(0));
  }
  return sum;
}

// Ring buffers and BPF maps show in no line of /proc/meminfo, so this is all that is neither free nor a
// program's.
double kernel_kib(bool in_guest) {
  // The counters lag by many pages, unless they are brought up to date.
  if (in_guest) try_read_file("/proc/sys/vm/stat_refresh");
  const double free_on_cpus = sum_of("/proc/zoneinfo", {"count:"}) * getpagesize() / 1024;
  return sum_of("/proc/meminfo", {"MemTotal:"}) - free_on_cpus -
         sum_of("/proc/meminfo", {"MemFree:", "Buffers:", "Cached:", "AnonPages:"});
}

// Only a built-in can run twice over, and under system scope it would be watched.
bool has_bystander(const MeasureRequest& request) {
  const auto is_system = [](const TracerSpec& tracer) { return tracer.scope == Scope::system; };
  return !request.workload.builtin.empty() && !is_system(request.tracer) &&
         std::ranges::none_of(request.tracer.layers, is_system);
}

}  // namespace

void measure_footprint(Bench& bench) {
  const bool counts = bench.request.clock == Clock::instructions;
  const auto add = [&](const char* name, const char* unit, double value) {
    Gauge& gauge =
        bench.measurement.observation.gauges.try_emplace(name, Gauge{Gauge::Kind::mean, unit}).first->second;
    gauge.values.push_back(value);
  };
  const char* const cost_unit = counts ? "instructions/op" : "ns/op";
  // The kernel puts off parts of attaching and detaching. In a guest that counts, waiting is free.
  const auto settle = [&] { std::this_thread::sleep_for(counts ? 1000ms : 200ms); };

  std::optional<MeasuredProcess> bystander;
  if (has_bystander(bench.request)) bystander.emplace(bench, false).warm_up();
  for (unsigned round = 0; round < (counts ? 1U : 5U); ++round) {
    const double system_call = cost_of_a_system_call();
    const double operation = bystander ? cost_of_an_operation(*bystander) : 0;

    MeasuredProcess process(bench, true);
    add(metric::attach_time, "ns", process.attach_ns());
    process.warm_up();
    settle();
    add(metric::bystander_syscall_overhead, cost_unit, cost_of_a_system_call() - system_call);
    if (bystander) add(metric::bystander_overhead, cost_unit, cost_of_an_operation(*bystander) - operation);

    settle();
    const double attached_kib = kernel_kib(bench.link.in_guest());
    add(metric::detach_time, "ns", nanoseconds_for([&] { process.detach(); }));
    settle();
    add(metric::kernel_memory, "KiB", attached_kib - kernel_kib(bench.link.in_guest()));
  }
}

}  // namespace tracegate
