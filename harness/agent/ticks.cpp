#include "agent/ticks.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <ctime>
#include <thread>

#include "arch/native.h"

namespace tracegate {
namespace {

constexpr std::size_t ticks_tried = 5;

std::int64_t nanoseconds(const timespec& time) {
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

// This clock moves once in each tick.
constexpr clockid_t tick_clock = CLOCK_MONOTONIC_COARSE;

std::int64_t tick_time() {
  timespec time{};
  clock_gettime(tick_clock, &time);
  return nanoseconds(time);
}

}  // namespace

std::chrono::nanoseconds tick_period() {
  timespec resolution{};
  clock_getres(tick_clock, &resolution);
  return std::chrono::nanoseconds(nanoseconds(resolution));
}

Ticks::Ticks() : period_ns_(tick_period().count()) {
  std::array<std::int64_t, ticks_tried> costs{};
  std::ranges::generate(costs, spin_past_tick);
  std::ranges::sort(costs);
  cost_.instructions = static_cast<double>(costs[costs.size() / 2]);
}

// A tracer may make ticks dearer by now, and that is part of its cost. So the one most like an ordinary tick
// is scaled to the size of one.
void Ticks::show_to_plugin(WindowMarks& marks) {
  double nearest = HUGE_VAL;
  for (std::size_t i = 0; i < ticks_tried; ++i) {
    WindowWeight window = marks.open_for_kernel();
    const auto instructions = static_cast<double>(spin_past_tick());
    WindowMarks::close();
    if (instructions <= 0 || std::abs(instructions - cost_.instructions) >= nearest) continue;
    nearest = std::abs(instructions - cost_.instructions);
    window.weight = cost_.instructions / instructions;
    cost_.windows = {window};
  }
}

double Ticks::count() const {
  return static_cast<double>(tick_time()) / static_cast<double>(period_ns_);
}

std::int64_t Ticks::spin_past_tick() {
  const auto overshoot = [] {
    const std::int64_t end = native::now() + 20'000;
    native::spin_until(end);
    return native::now() - end;
  };
  const std::int64_t before = tick_time();
  std::int64_t with_tick = 0;
  while (tick_time() == before) with_tick = overshoot();
  return with_tick - overshoot();
}

// After idle, the clock may catch up before the first real tick.
void Ticks::align() {
  spin_past_tick();
  spin_past_tick();
}

void Ticks::sleep(std::int64_t ticks) const {
  std::this_thread::sleep_for(std::chrono::nanoseconds(ticks * period_ns_));
}

}  // namespace tracegate
