#pragma once

#include <sys/syscall.h>

#include <array>
#include <cstdint>

// The kernel starts a program with its stack aligned as a function expects it.
#define TRACEGATE_ENTRY_POINT

namespace tracegate::native {

inline std::int64_t now() {
  std::int64_t count = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(count));
  return count;
}

inline void relax() {
  asm volatile("yield");
}

// Executes exactly as many instructions as there is time left, plus a constant few, and returns that number.
// Long runs of nops take the emulator almost no time. The rest is a jump into the middle of one.
inline std::int64_t spin_until(std::int64_t end) {
  std::int64_t left = end - now();
  left &= ~(left >> 63);  // not below zero, without a branch
  std::int64_t runs = left / 256 + 1;
  std::uint64_t entry = 0;
  asm volatile(
      "1: .rept 254\n nop\n .endr\n subs %0, %0, 1\n b.ne 1b\n"
      "adr %1, 2f\n sub %1, %1, %2, lsl 2\n br %1\n .rept 255\n nop\n .endr\n 2:"
      : "+&r"(runs), "=&r"(entry)
      : "r"(left % 256)
      : "cc");
  return left;
}

template <std::uint32_t Mark>
void mark() {
  asm volatile("movz xzr, %c0" : : "i"(Mark) : "memory");
}

// One instruction that the kernel cannot emulate, and has to single-step.
[[gnu::always_inline]] inline std::uint64_t probed_work(std::uint64_t value) {
  asm volatile("add %0, %0, %0, lsl 1" : "+r"(value));
  return value;
}

inline constexpr std::uint64_t page_size = 4096;
inline constexpr std::uint64_t huge_page_size = 512 * page_size;

// No firmware runs before the kernel, so a device is off until it is enabled. Its memory takes unaligned
// accesses only if it is mapped as write-combining.
inline constexpr bool has_bare_devices = true;

// Returns the negated error number if it fails.
[[gnu::always_inline]] inline std::int64_t call(std::int64_t number, std::uint64_t a = 0, std::uint64_t b = 0,
                                                std::uint64_t c = 0, std::uint64_t d = 0, std::uint64_t e = 0,
                                                std::uint64_t f = 0) {
  register std::int64_t x8 asm("x8") = number;
  register std::uint64_t x0 asm("x0") = a;
  register std::uint64_t x1 asm("x1") = b;
  register std::uint64_t x2 asm("x2") = c;
  register std::uint64_t x3 asm("x3") = d;
  register std::uint64_t x4 asm("x4") = e;
  register std::uint64_t x5 asm("x5") = f;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return static_cast<std::int64_t>(x0);
}

// The jump ends QEMU's block, so that a fault makes it start the same number of instructions again, whatever
// the compiler has put next.
[[gnu::always_inline]] inline void touch(std::uint64_t address) {
  asm volatile("b 1f\n 1: strb %w1, [%0]\n b 2f\n 2:" : : "r"(address), "r"(1) : "memory");
}

[[gnu::always_inline]] inline void peek(std::uint64_t address) {
  asm volatile("b 1f\n 1: ldrb wzr, [%0]\n b 2f\n 2:" : : "r"(address) : "memory");
}

// Must not return.
using Entry = void (*)(std::uint64_t argument);

[[noreturn]] inline void run_on_stack(std::uint64_t top, Entry entry, std::uint64_t argument) {
  register std::uint64_t x0 asm("x0") = argument;
  asm volatile("mov sp, %0\n blr %1" : : "r"(top), "r"(entry), "r"(x0) : "memory");
  __builtin_unreachable();
}

inline std::int64_t start_thread(std::uint64_t flags, std::uint64_t top, Entry entry,
                                 std::uint64_t argument) {
  register std::int64_t x8 asm("x8") = SYS_clone;
  register std::uint64_t x0 asm("x0") = flags;
  register std::uint64_t x1 asm("x1") = top;
  register Entry x9 asm("x9") = entry;
  register std::uint64_t x10 asm("x10") = argument;
  asm volatile("svc 0\n cbnz x0, 1f\n mov x0, x10\n blr x9\n 1:"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x9), "r"(x10)
               : "memory");
  return static_cast<std::int64_t>(x0);
}

}  // namespace tracegate::native
