#include "arch/instructions.h"

#include "arch/arm64/word.h"

namespace tracegate {
namespace arm64 {
namespace {

Transfer decode_transfer(std::span<const std::uint8_t> bytes, std::uint64_t address) {
  using Kind = Transfer::Kind;
  const InstructionWord word(bytes);
  if (word.is(0xfc00'0000, 0x9400'0000)) return {Kind::call, false, word.target(address, 0, 26)};
  if (word.is(0xfc00'0000, 0x1400'0000)) return {Kind::jump, false, word.target(address, 0, 26)};
  if (word.tests_a_bit()) return {Kind::jump, false, word.target(address, 5, 14)};
  if (word.is_conditional_branch()) return {Kind::jump, false, word.target(address, 5, 19)};
  if (word.is_system_call()) return {Kind::system_call};
  if (word.is_return()) return {Kind::function_return, true};
  if (word.is(0xffff'f000, 0xd69f'0000)) return {Kind::trap_return, true};
  if (word.is_indirect_branch()) return {word.is(1U << 21, 1U << 21) ? Kind::call : Kind::jump, true};
  return {};
}

// A load or store whose base is sp. Those of a literal have no base.
bool uses_only_the_stack(std::span<const std::uint8_t> bytes) {
  const InstructionWord word(bytes);
  return word.is(0x0a00'03e0, 0x0800'03e0) && !word.is(0x3b00'0000, 0x1800'0000);
}

// movz xzr, #NUMBER
std::optional<std::uint32_t> decode_mark(std::span<const std::uint8_t> bytes) {
  const InstructionWord word(bytes);
  if (!word.is(0xffe0'001f, 0xd280'001f)) return std::nullopt;
  return word.bits >> 5 & 0xffff;
}

// cpu_switch_to keeps the link register at x8: `str lr, [x8]` and `ldr lr, [x8]`.
bool switches_tasks(std::span<const std::uint8_t> bytes) {
  return InstructionWord(bytes).is(0xffbf'ffff, 0xf900'011e);
}

}  // namespace
}  // namespace arm64

const InstructionSet arm64_instructions{arm64::decode_transfer, arm64::uses_only_the_stack,
                                        arm64::decode_mark, arm64::switches_tasks};

}  // namespace tracegate
