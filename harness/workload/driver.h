#pragma once

#include <benchmark/benchmark.h>
#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <optional>
#include <vector>

#include "base/error.h"
#include "workload/orders.h"

namespace tracegate {

// Repeats a benchmark's operation: as often as Google Benchmark decides, or in the blocks that the agent
// orders, so that it can read its clock and its tracer between them.
class Driver {
 public:
  explicit Driver(bool takes_orders) : takes_orders_(takes_orders) {}

  // The CPU time of this long-lived child is part of the cost.
  void count_partner(pid_t partner);

  template <typename Operation>
  void repeat(benchmark::State& state, Operation operation) {
    if (!takes_orders_) {
      for ([[maybe_unused]] auto iteration : state) operation();
      return;
    }
    for (auto order = first_order(); order; order = next_order()) {
      if (!state.KeepRunningBatch(static_cast<benchmark::IterationCount>(order->repetitions) + 1)) break;
      if (order->kind == Order::Kind::run) {
        run(order->repetitions, operation);
      } else {
        time_each(order->repetitions, operation);
      }
    }
    // The one way out of a benchmark before its last iteration.
    state.SkipWithError("ended by the agent");
  }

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
      const std::uint64_t start = now();
      operation();
      duration = now() - start;
    }
    answer_durations(durations, clock_cost);
  }

  // Never inlined, so that it costs the same wherever it is called.
  [[gnu::noinline]] static std::uint64_t now(clockid_t clock = CLOCK_MONOTONIC);
  static std::uint64_t cost_of_timing();
  static std::optional<Order> first_order();
  static std::optional<Order> next_order();
  static void answer_durations(std::vector<std::uint64_t>& durations, std::uint64_t clock_cost);
  BlockTimes times() const;
  void answer_since(const BlockTimes& start) const;

  bool takes_orders_;
  std::optional<clockid_t> partner_clock_;
};

// A workload that fails quickly would look cheap. This costs a measured loop one test and one branch.
[[noreturn]] void throw_failed(const char* action);
inline void must(bool succeeded, const char* action) {
  if (!succeeded) [[unlikely]] {
    throw_failed(action);
  }
}

}  // namespace tracegate
