#include "agent/speed_gauge.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>

#include "arch/native.h"
#include "base/median.h"

namespace tracegate {
namespace {

using native::chain_loop;
using native::GaugeLoop;
using native::kernel_like_loops;
static_assert(kernel_like_loops.size() == SpeedGauge::contention_loops);

// A busy sibling does not slow a loop by more than this. An interrupt does, and says nothing of speed.
constexpr double most_slowing = 2.5;

double mean_of_undisturbed(const std::vector<double>& readings) {
  const double limit = most_slowing * *std::min_element(readings.begin(), readings.end());
  double sum = 0;
  double count = 0;
  for (const double reading : readings) {
    if (reading > limit) continue;
    sum += reading;
    ++count;
  }
  return sum / count;
}

double nanoseconds_of(const GaugeLoop& loop) {
  using Time = std::chrono::steady_clock;
  alignas(64) std::array<std::uint64_t, 8> words{};
  // The workload has just had the caches and the branch predictor.
  loop.run(loop.steps / 8 + 1, words.data());
  const Time::time_point start = Time::now();
  loop.run(loop.steps, words.data());
  // A clock that moves only with the timer tick may show no time at all.
  return std::max(1.0, std::chrono::duration<double, std::nano>(Time::now() - start).count());
}

}  // namespace

void SpeedGauge::read() {
  for (std::size_t i = 0; i < contention_loops; ++i)
    contention_ns_[i].push_back(nanoseconds_of(kernel_like_loops[i]));
  chain_ns_.push_back(nanoseconds_of(chain_loop));
}

Speed SpeedGauge::speed() const {
  const double chain_ns = median_of(chain_ns_);
  double product = 1;
  for (const std::vector<double>& readings : contention_ns_)
    product *= mean_of_undisturbed(readings) / chain_ns;
  return {chain_ns / static_cast<double>(chain_loop.steps), std::pow(product, 1.0 / contention_loops)};
}

}  // namespace tracegate
