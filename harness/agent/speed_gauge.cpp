#include "agent/speed_gauge.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>

// In assembly, and aligned, since a baseline's speed must mean the same under the next compiler. Changing
// any of them makes every baseline on the wall clock wrong.
extern "C" {
void tracegate_chain_loop(std::uint64_t steps, std::uint64_t* words);
void tracegate_long_loop(std::uint64_t steps, std::uint64_t* words);
void tracegate_flags_loop(std::uint64_t steps, std::uint64_t* words);
void tracegate_locked_loop(std::uint64_t steps, std::uint64_t* words);
}
asm(R"(
  .pushsection .text
  .p2align 12
tracegate_chain_loop:
  movabs $0x9e3779b97f4a7c15, %rcx
  mov $1, %eax
  .p2align 6
1:
  imul %rcx, %rax
  mov %rax, %rdx
  shr $29, %rdx
  xor %rdx, %rax
  dec %rdi
  jnz 1b
  ret

  .p2align 6
tracegate_flags_loop:
  pushf
  popf
  dec %rdi
  jnz tracegate_flags_loop
  ret

  .p2align 6
tracegate_locked_loop:
  lock incq (%rsi)
  dec %rdi
  jnz tracegate_locked_loop
  ret

  .p2align 12
tracegate_long_loop:
  .rept 2048
  add $0x12345678, %rax
  xor 8(%rsi), %rdx
  lea 0x1234(%rcx,%r8), %rcx
  mov %r8, 16(%rsi)
  .endr
  dec %rdi
  jnz tracegate_long_loop
  ret
  .popsection
)");

namespace tracegate {
namespace {

struct GaugeLoop {
  void (*run)(std::uint64_t steps, std::uint64_t* words);
  std::uint64_t steps;
};

constexpr GaugeLoop chain_loop{tracegate_chain_loop, 8192};
// What kernel code has much of: more instructions than the decoder's cache holds, microcode, and atomics.
constexpr std::array<GaugeLoop, SpeedGauge::crowding_loops> kernel_like_loops{
    {{tracegate_long_loop, 8}, {tracegate_flags_loop, 1000}, {tracegate_locked_loop, 2000}}};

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

double median_of(std::vector<double> readings) {
  const auto middle = readings.begin() + std::ssize(readings) / 2;
  std::nth_element(readings.begin(), middle, readings.end());
  return *middle;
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
  for (std::size_t i = 0; i < crowding_loops; ++i)
    crowding_ns_[i].push_back(nanoseconds_of(kernel_like_loops[i]));
  chain_ns_.push_back(nanoseconds_of(chain_loop));
}

Speed SpeedGauge::speed() const {
  const double chain_ns = median_of(chain_ns_);
  double product = 1;
  for (const std::vector<double>& readings : crowding_ns_)
    product *= mean_of_undisturbed(readings) / chain_ns;
  return {chain_ns / static_cast<double>(chain_loop.steps), std::pow(product, 1.0 / crowding_loops)};
}

}  // namespace tracegate
