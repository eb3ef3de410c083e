#pragma once

// What a program without libc needs of x86-64.

#include <sys/syscall.h>

#include <cstdint>

namespace tracegate::raw {

inline constexpr std::uint64_t page_size = 4096;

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

}  // namespace tracegate::raw
