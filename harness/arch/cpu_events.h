#pragma once

// What instructions do that costs a real CPU far more than an ordinary one.

#include <array>
#include <cstdint>
#include <functional>
#include <span>

namespace tracegate {

enum class CpuEvent : std::uint8_t {
  system_calls,
  traps,  // and interrupts
  kernel_returns,
  user_returns,
  mispredicted_returns,
  branches,  // conditional ones
  indirect_branches,
  locked_operations,
  memory_fences,
  load_fences,
  address_space_switches,
  tlb_flushes,
  msr_accesses,
  timer_reads,
  divisions,
  interrupt_maskings,
  buffer_clears,
  fpu_switches,
  kernel_instructions,  // which run slower than a program's loops
  cold_instructions,    // of code that runs too seldom to stay in the nearest caches
  string_bytes,
  string_rounds,  // QEMU counts each as an instruction, which a real CPU does not
};
inline constexpr std::size_t cpu_event_count = static_cast<std::size_t>(CpuEvent::string_rounds) + 1;

class EventVector {
 public:
  double& operator[](CpuEvent event) { return counts_[static_cast<std::size_t>(event)]; }
  double operator[](CpuEvent event) const { return counts_[static_cast<std::size_t>(event)]; }
  void add(const EventVector& other, double times) {
    for (std::size_t i = 0; i < cpu_event_count; ++i) counts_[i] += other.counts_[i] * times;
  }

 private:
  std::array<double, cpu_event_count> counts_{};
};

// Adds the events that an instruction's bytes show, which traps and mispredictions do not. Bytes that are no
// known instruction add nothing.
using EventDecoder =
    std::function<void(std::span<const std::uint8_t> instruction, bool in_kernel, EventVector& events)>;

EventDecoder x86_64_event_decoder();
EventDecoder arm64_event_decoder();

}  // namespace tracegate
