// Cost in instructions: all that the guest executes during a round and until its deferred work is done,
// less an empty round and less the timer ticks.

#include <fmt/core.h>
#include <algorithm>
#include <ctime>

#include "agent/trial.h"

namespace tracegate {
namespace {

constexpr std::int64_t second = 1'000'000'000;
constexpr unsigned rounds = 5;

std::int64_t nanoseconds(const timespec& time) {
  return time.tv_sec * second + time.tv_nsec;
}

std::int64_t now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return nanoseconds(time);
}

void sleep_until(std::int64_t end) {
  const timespec time{end / second, end % second};
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, nullptr) == EINTR) {
  }
}

// The coarse clock moves once in each tick.
class Ticks {
 public:
  Ticks() {
    timespec resolution{};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    period_ = nanoseconds(resolution);
  }
  std::int64_t period() const { return period_; }
  std::int64_t since(std::int64_t coarse) const {
    return (now(CLOCK_MONOTONIC_COARSE) - coarse + period_ / 2) / period_;
  }

 private:
  std::int64_t period_ = 0;
};

double cost_of_a_tick() {
  std::vector<std::int64_t> excess;
  std::int64_t quiet = second;
  while (excess.size() < 7) {
    const std::int64_t coarse = now(CLOCK_MONOTONIC_COARSE);
    const std::int64_t start = now();
    for (int i = 0; i < 50'000; ++i) asm volatile("");
    const std::int64_t spent = now() - start;
    quiet = std::min(quiet, spent);
    if (now(CLOCK_MONOTONIC_COARSE) != coarse) excess.push_back(spent);
  }
  std::sort(excess.begin(), excess.end());
  return static_cast<double>(excess[excess.size() / 2] - quiet);
}

}  // namespace

void measure_instructions(Bench& bench, const std::function<void()>& done) {
  const Ticks ticks;
  const double tick_cost = cost_of_a_tick();
  Trial trial(bench, bench.request.tracer.type != control_tracer);
  sleep_until(now() + second);
  trial.warm_up();
  std::string log = fmt::format("tick {} |", tick_cost);

  double spent = 0;
  const Trial::Block window = [&](std::uint64_t repetitions) {
    sleep_until((now() / second + 1) * second + second / 10);
    sleep_until(now(CLOCK_MONOTONIC_COARSE) + 3 * ticks.period() + ticks.period() / 10);
    const std::int64_t coarse = now(CLOCK_MONOTONIC_COARSE);
    const std::uint64_t start = bench.link.instructions();
    const BlockTimes times = trial.run(repetitions);
    const std::int64_t passed = ticks.since(coarse);
    const std::uint64_t middle = bench.link.instructions();
    sleep_until(now() + 8 * ticks.period());
    const std::uint64_t end = bench.link.instructions();
    const double busy_share = std::min(1.0, double(middle - start) / double(times.elapsed_ns + 1));
    spent = double(end - start) - double(passed) * busy_share * tick_cost;
    log += fmt::format(" {}+{}/{}", middle - start, end - middle, passed);
  };
  trial.rehearse(window);
  trial.rehearse(window);
  const double harness = spent;
  for (unsigned round = 0; round < rounds; ++round) {
    trial.measure_round(window);
    bench.measurement.cost.push_back((spent - harness) / trial.operations_per_round());
  }
  trial.measure_latency();
  trial.count_if_needed(rounds);
  bench.measurement.warnings.push_back(log);
  done();
}

}  // namespace tracegate
