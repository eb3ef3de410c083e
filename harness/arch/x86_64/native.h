#pragma once

#include <sys/syscall.h>

#include <array>
#include <cstdint>

// The kernel starts a program with its stack aligned, and a function expects a return address on top of that.
#define TRACEGATE_ENTRY_POINT [[gnu::force_align_arg_pointer]]

namespace tracegate::native {

inline std::int64_t now() {
  return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
}

inline void relax() {
  asm volatile("pause");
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

// nopl MARK(%rax)
template <std::uint32_t Mark>
void mark() {
  asm volatile(".byte 0x0f, 0x1f, 0x80\n .long %c0" : : "i"(Mark) : "memory");
}

// One instruction that the kernel cannot emulate, and has to single-step.
[[gnu::always_inline]] inline std::uint64_t probed_work(std::uint64_t value) {
  std::uint64_t result = 0;
  asm volatile("lea 1(%1,%1,2), %0" : "=a"(result) : "D"(value));
  return result;
}

inline constexpr std::uint64_t page_size = 4096;
inline constexpr std::uint64_t huge_page_size = 512 * page_size;

inline constexpr bool has_bare_devices = false;

// Returns the negated error number if it fails.
[[gnu::always_inline]] inline std::int64_t call(std::int64_t number, std::uint64_t a = 0, std::uint64_t b = 0,
                                                std::uint64_t c = 0, std::uint64_t d = 0, std::uint64_t e = 0,
                                                std::uint64_t f = 0) {
  register std::uint64_t r10 asm("r10") = d;
  register std::uint64_t r8 asm("r8") = e;
  register std::uint64_t r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

// The jump ends QEMU's block, so that a fault makes it start the same number of instructions again, whatever
// the compiler has put next.
[[gnu::always_inline]] inline void touch(std::uint64_t address) {
  asm volatile("jmp 1f\n 1: movb $1, (%0)\n jmp 2f\n 2:" : : "r"(address) : "memory");
}

[[gnu::always_inline]] inline void peek(std::uint64_t address) {
  asm volatile("jmp 1f\n 1: cmpb $1, (%0)\n jmp 2f\n 2:" : : "r"(address) : "memory", "cc");
}

// Must not return.
using Entry = void (*)(std::uint64_t argument);

[[noreturn]] inline void run_on_stack(std::uint64_t top, Entry entry, std::uint64_t argument) {
  asm volatile("mov %0, %%rsp\n call *%1" : : "r"(top), "r"(entry), "D"(argument) : "memory");
  __builtin_unreachable();
}

inline std::int64_t start_thread(std::uint64_t flags, std::uint64_t top, Entry entry,
                                 std::uint64_t argument) {
  std::int64_t result = SYS_clone;
  asm volatile("syscall\n test %%rax, %%rax\n jnz 1f\n mov %%rdx, %%rdi\n call *%%rbx\n 1:"
               : "+a"(result)
               : "D"(flags), "S"(top), "b"(entry), "d"(argument)
               : "rcx", "r11", "memory");
  return result;
}

}  // namespace tracegate::native
