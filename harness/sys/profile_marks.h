#pragma once

// Two x86-64 nops by which the agent tells the QEMU plugin when to count. They are executed whether or not
// the plugin is there, so a guest cannot tell that it is being profiled.

#include <cstdint>

namespace tracegate::profile_mark {

inline constexpr std::uint32_t open_window = 0x7467'0001;
inline constexpr std::uint32_t close_window = 0x7467'0002;

// nopl MARK(%rax)
template <std::uint32_t Mark>
void execute() {
  asm volatile(".byte 0x0f, 0x1f, 0x80\n .long %c0" : : "i"(Mark) : "memory");
}

}  // namespace tracegate::profile_mark
