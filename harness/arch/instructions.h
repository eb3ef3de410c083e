#pragma once

// What the QEMU plugin needs to know of an instruction set.

#include <cstdint>
#include <optional>
#include <span>

namespace tracegate {

// Where an instruction lets the CPU go next, if nothing traps.
struct Transfer {
  enum class Kind : std::uint8_t { onward, jump, repeat, call, function_return, system_call, trap_return };
  Kind kind = Kind::onward;
  bool is_indirect = false;
  std::uint64_t target = 0;  // of a direct jump or call; a `rep` instruction's is itself
};

// The numbers by which the agent tells the plugin when to count. It executes them whether or not the plugin
// is there, so a guest cannot tell that it is being profiled.
namespace profile_mark {
inline constexpr std::uint32_t open_window = 0x7401;
inline constexpr std::uint32_t close_window = 0x7402;
inline constexpr std::uint32_t last_window_closed = 0x7403;
}  // namespace profile_mark

struct InstructionSet {
  using Bytes = std::span<const std::uint8_t>;

  Transfer (*decode_transfer)(Bytes bytes, std::uint64_t address);
  // Whether it touches no memory but the stack, as a push does.
  bool (*uses_only_the_stack)(Bytes bytes);
  // The number in a nop of native::mark().
  std::optional<std::uint32_t> (*decode_mark)(Bytes bytes);
  // Null where calls and returns use the stack. Where they use a link register instead: whether this is how
  // the kernel stores that of the task which it leaves, or loads that of the next.
  bool (*switches_tasks)(Bytes bytes);
};

extern const InstructionSet x86_64_instructions;
extern const InstructionSet arm64_instructions;

inline bool is_kernel_address(std::uint64_t address) {
  return address >> 63 != 0;
}

}  // namespace tracegate
