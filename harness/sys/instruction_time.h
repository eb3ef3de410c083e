#pragma once

// The clock of an x86-64 guest under `-icount shift=0`, which moves by one for each instruction and jumps
// over idle time. The guest's init includes this header. A change here costs every user a new boot.

#include <cstdint>

namespace tracegate::instruction_time {

inline std::int64_t now() {
  return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
}

// Executes exactly as many instructions as there is time left, plus a constant few, and returns that number.
// Long runs of nops take the emulator almost no time.
inline std::int64_t spin_until(std::int64_t end) {
  std::int64_t left = end - now();
  left &= ~(left >> 63);  // not below zero, without a branch
  std::int64_t runs = left / 256 + 1;
  std::int64_t rest = left % 256 + 1;
  asm volatile(
      "1: .rept 254\n nop\n .endr\n dec %0\n jnz 1b\n"
      "2: loop 2b"
      : "+r"(runs), "+c"(rest)
      :
      : "cc");
  return left;
}

}  // namespace tracegate::instruction_time
