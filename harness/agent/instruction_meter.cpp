#include "agent/instruction_meter.h"

#include <sched.h>

#include <cassert>
#include <utility>

#include "base/error.h"

namespace tracegate {
namespace {

// Long enough for RCU callbacks that queue further ones.
constexpr std::int64_t drain_ticks = 12;

Ticks ticks_at_high_priority() {
  const sched_param lowest{.sched_priority = 1};
  checked(sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest),
          "cannot raise the agent's priority");
  return {};
}

}  // namespace

InstructionMeter::InstructionMeter(HostLink& link, std::optional<std::uint64_t> timer_handler)
    : link_(link), timer_handler_(timer_handler), ticks_(ticks_at_high_priority()) {}

void InstructionMeter::start_plugin() {
  if (std::exchange(has_started_plugin_, true)) return;
  link_.send({.starts_plugin = true, .timer_handler = timer_handler_});
  // The plugin notices when a system call or an interrupt returns.
  ticks_.sleep(drain_ticks);
  Ticks::align();
  ticks_.show_to_plugin(marks_);
}

RoundAccounts InstructionMeter::measure(const std::function<void()>& yield, const std::function<void()>& work,
                                        const std::function<void()>& then) {
  ticks_.sleep(drain_ticks);
  Ticks::align();
  const WindowWeight first_pause = marks_.open_for_kernel();
  const std::uint64_t start = link_.instructions();
  WindowMarks::close();

  // Kernel threads that woke meanwhile have had to wait for the agent. The CPU does not idle while they
  // run, so the clock tells how many instructions to take off.
  const std::int64_t before_yield = native::now();
  yield();
  const std::int64_t after_yield = native::now();

  const WindowWeight working = marks_.open();
  const double first_tick = ticks_.count();
  work();
  const double ticks_passed = ticks_.count() - first_tick;
  const auto elapsed = static_cast<double>(native::now() - after_yield);
  const WindowWeight second_pause = marks_.open_for_kernel();
  const std::uint64_t end = link_.instructions();
  const WindowWeight draining = marks_.open();
  if (then) then();
  ticks_.sleep(drain_ticks);
  WindowMarks::close();
  const auto after = static_cast<double>(link_.instructions() - end);

  assert(end > start);
  // Or the plugin, which numbers the windows by itself, would count others.
  assert(draining.window == first_pause.window + 3);
  const auto executed = static_cast<double>(end - start - (after_yield - before_yield));
  RoundAccounts round{{executed, {first_pause, working}}, {after, {second_pause, draining}}};
  round.during.add(ticks_.cost(), -ticks_taken({executed, elapsed, ticks_passed}));
  return round;
}

}  // namespace tracegate
