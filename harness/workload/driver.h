#pragma once

#include <benchmark/benchmark.h>
#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <functional>
#include <optional>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "workload/builtins.h"
#include "workload/orders.h"

namespace tracegate {

// Repeats a benchmark's operation: as often as Google Benchmark decides, or in the blocks that the agent
// orders, so that it can read its clock and its tracer between them.
class Driver {
 public:
  // Without a descriptor to take orders from, Google Benchmark decides.
  Driver(std::optional<int> orders, const Tuning& tuning) : orders_(orders), tuning_(tuning) {}

  const Tuning& tuning() const { return tuning_; }
  std::size_t size() const { return tuning_.size; }

  // The CPU time of this long-lived child is part of the cost.
  void count_partner(pid_t partner);
  void count_partners_of(const Driver& other);
  // So is what another process says that it has just taken.
  void count_cpu_time(std::uint64_t nanoseconds) { others_cpu_ns_ += nanoseconds; }

  // An operation that returns a number gives its own latency, in nanoseconds.
  template <typename Operation>
  void repeat(benchmark::State& state, Operation operation) {
    if (!orders_) {
      for ([[maybe_unused]] auto iteration : state) operation();
      return;
    }
    serve([&](const Order& order) {
      if (order.kind == Order::Kind::run) {
        run(order.repetitions, operation);
      } else {
        time_each(order.repetitions, operation);
      }
    });
  }

  // For work that is not a loop in this thread. Needs orders.
  void repeat_blocks(const std::function<void(std::uint64_t repetitions)>& run_block,
                     const std::function<std::vector<std::uint64_t>(std::uint64_t repetitions)>& time_block);

 private:
  // Not inlined, so that the code around it cannot change how the loop is compiled.
  template <typename Operation>
  [[gnu::noinline]] void run(std::uint64_t repetitions, Operation& operation) {
    const BlockTimes start = times();
    for (; repetitions > 0; --repetitions) operation();
    answer_since(start);
  }

  template <typename Operation>
  [[gnu::noinline]] void time_each(std::uint64_t repetitions, Operation& operation) {
    const std::uint64_t clock_cost = cost_of_timing();
    std::vector<std::uint64_t> durations(repetitions);
    for (std::uint64_t& duration : durations) {
      if constexpr (std::is_void_v<decltype(operation())>) {
        const std::uint64_t start = now();
        operation();
        duration = now() - start;
      } else {
        duration = operation() + clock_cost;
      }
    }
    answer_durations(durations, clock_cost);
  }

  // Never inlined, so that it costs the same wherever it is called.
  [[gnu::noinline]] static std::uint64_t now(clockid_t clock = CLOCK_MONOTONIC);
  static std::uint64_t cost_of_timing();
  void serve(const std::function<void(const Order&)>& obey) const;
  void answer_durations(std::vector<std::uint64_t>& durations, std::uint64_t clock_cost) const;
  BlockTimes times() const;
  void answer_since(const BlockTimes& start) const;

  std::optional<int> orders_;
  Tuning tuning_;
  std::vector<clockid_t> partner_clocks_;
  std::uint64_t others_cpu_ns_ = 0;
};

// Prints the error as the process's last line, and returns its exit status.
int report_failure(const std::exception& error);

// A workload that fails quickly would look cheap. This costs a measured loop one test and one branch.
[[noreturn]] void throw_failed(const char* action);
inline void must(bool succeeded, const char* action) {
  if (!succeeded) [[unlikely]] {
    throw_failed(action);
  }
}

}  // namespace tracegate
