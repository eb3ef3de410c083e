#pragma once

// Code that must execute exact instructions, for the architecture that is being compiled for. Each provides
// these in tracegate::native, inline and without libc:
//
//   now, spin_until       the clock of a guest under `-icount shift=0`, which moves by one for each
//                         instruction and jumps over idle time
//   relax                 the hint of a loop that waits for another CPU; it ends a guest CPU's turn
//   mark                  a nop that carries a number to the QEMU plugin
//   probed_work           the body of the function that uprobes are measured on
//   has_bare_devices      whether a guest's PCI devices have to be set up before they are mapped
//   call, touch, peek, run_on_stack, start_thread, page_size       for the programs that run without libc
//
// The guest's init uses the clock, so a change to that costs every user a new boot.

#ifdef __x86_64__
#include "arch/x86_64/native.h"
#elif defined(__aarch64__)
#include "arch/arm64/native.h"
#else
#error "tracegate has no code for this architecture"
#endif

// For the wall clock's speed gauge. They are in assembly, and aligned, since a baseline's speed must mean the
// same under the next compiler. Changing any of them makes every baseline on the wall clock wrong.
extern "C" {
void tracegate_chain_loop(std::uint64_t steps, std::uint64_t* words);
void tracegate_long_loop(std::uint64_t steps, std::uint64_t* words);
void tracegate_flags_loop(std::uint64_t steps, std::uint64_t* words);
void tracegate_locked_loop(std::uint64_t steps, std::uint64_t* words);
}

namespace tracegate::native {

struct GaugeLoop {
  void (*run)(std::uint64_t steps, std::uint64_t* words);
  std::uint64_t steps;
};

inline constexpr GaugeLoop chain_loop{tracegate_chain_loop, 8192};
// What kernel code has much of: more instructions than the decoder's cache holds, slow ones that change the
// CPU's state, and atomics.
inline constexpr std::array<GaugeLoop, 3> kernel_like_loops{
    {{tracegate_long_loop, 8}, {tracegate_flags_loop, 1000}, {tracegate_locked_loop, 2000}}};

}  // namespace tracegate::native
