#include "agent/speed_gauge.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

// In assembly, and aligned, since a baseline's speed must mean the same under the next compiler. Changing
// either loop makes every baseline on the wall clock wrong.
extern "C" void tracegate_chain_loop(std::uint64_t steps);
extern "C" void tracegate_calls_loop(std::uint64_t steps, std::uint64_t* table_of_512);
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
tracegate_calls_loop:
  call 2f
  dec %rdi
  jnz tracegate_calls_loop
  ret
  .p2align 6
2:
  lea (,%rdi,8), %edx
  sub %edi, %edx
  and $511, %edx
  mov %rax, (%rsi,%rdx,8)
  lea (%rdi,%rdi,2), %edx
  lea (%rdi,%rdx,4), %edx
  and $511, %edx
  add (%rsi,%rdx,8), %rax
  ret
  .popsection
)");

namespace tracegate {
namespace {

constexpr std::uint64_t steps = 8192;
// A busy sibling does not slow a loop by more than this. An interrupt does, and says nothing of speed.
constexpr double most_slowing = 2;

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

}  // namespace

void SpeedGauge::read() {
  using Time = std::chrono::steady_clock;
  // A clock that moves only with the timer tick may show no time at all.
  const auto nanoseconds = [](Time::duration time) {
    return std::max(1.0, std::chrono::duration<double, std::nano>(time).count());
  };
  alignas(4096) std::array<std::uint64_t, 512> table{};
  // The workload has just had the caches and the branch predictor.
  tracegate_calls_loop(table.size(), table.data());
  const Time::time_point start = Time::now();
  tracegate_calls_loop(steps, table.data());
  const Time::time_point middle = Time::now();
  tracegate_chain_loop(steps);
  const Time::time_point end = Time::now();
  calls_ns_.push_back(nanoseconds(middle - start));
  chain_ns_.push_back(nanoseconds(end - middle));
}

Speed SpeedGauge::speed() const {
  const double chain_ns = median_of(chain_ns_);
  return {chain_ns / steps, mean_of_undisturbed(calls_ns_) / chain_ns};
}

}  // namespace tracegate
