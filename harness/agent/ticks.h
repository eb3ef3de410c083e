#pragma once

#include <chrono>
#include <cstdint>

#include "agent/windows.h"

namespace tracegate {

std::chrono::nanoseconds tick_period();

// The kernel's timer tick, as seen from a guest in which one nanosecond is one instruction.
class Ticks {
 public:
  // Measures what a tick costs, so nothing may be tracing yet.
  Ticks();
  // Lets the plugin count some ticks, so that their functions and events can be taken off too.
  void show_to_plugin(WindowMarks& marks);

  // Instructions that an ordinary tick takes from a busy CPU.
  const Account& cost() const { return cost_; }
  // A running count. Only differences mean anything.
  double count() const;

  // Stays busy until the moment after a tick. Timers that were put off while the CPU was idle have run by
  // then.
  static void align();
  void sleep(std::int64_t ticks) const;

 private:
  // Returns how much longer the stretch of spinning that held the tick took than one that did not.
  static std::int64_t spin_past_tick();

  std::int64_t period_ns_ = 0;
  Account cost_;
};

}  // namespace tracegate
