#include "agent/ticks.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <thread>

#include "arch/native.h"

namespace tracegate {
namespace {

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

Ticks::Ticks(WindowMarks& marks) : period_ns_(tick_period().count()) {
  std::array<Account, 5> costs;
  for (Account& cost : costs) {
    const WindowWeight window = marks.open_for_kernel();
    const auto instructions = static_cast<double>(spin_past_tick());
    WindowMarks::close();
    cost = {instructions, {window}};
  }
  std::sort(costs.begin(), costs.end(),
            [](const Account& a, const Account& b) { return a.instructions < b.instructions; });
  cost_ = costs[costs.size() / 2];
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
