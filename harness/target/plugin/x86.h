#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace tracegate::plugin {

// Where an instruction lets the CPU go next, if nothing traps.
struct Transfer {
  enum class Kind : std::uint8_t { onward, jump, repeat, call, function_return, system_call, trap_return };
  Kind kind = Kind::onward;
  bool is_indirect = false;
  std::uint64_t target = 0;  // of a direct jump or call; a `rep` instruction's is itself
};

Transfer decode_transfer(std::span<const std::uint8_t> bytes, std::uint64_t address);
// The number in `nopl NUMBER(%rax)`.
std::optional<std::uint32_t> decode_mark(std::span<const std::uint8_t> bytes);

inline bool is_kernel_address(std::uint64_t address) {
  return address >> 63 != 0;
}

}  // namespace tracegate::plugin
