#include "arch/instructions.h"

#include <cstring>

namespace tracegate {
namespace {

using Kind = Transfer::Kind;

bool within(std::uint8_t byte, std::uint8_t first, std::uint8_t last) {
  return byte >= first && byte <= last;
}

bool is_prefix(std::uint8_t byte) {
  return within(byte, 0x40, 0x4f) || within(byte, 0x64, 0x67) || byte == 0x26 || byte == 0x2e ||
         byte == 0x36 || byte == 0x3e || byte == 0xf0 || byte == 0xf2 || byte == 0xf3;
}

bool is_string_operation(std::uint8_t opcode) {
  return within(opcode, 0x6c, 0x6f) || within(opcode, 0xa4, 0xa7) || within(opcode, 0xaa, 0xaf);
}

// From the end of the instruction.
template <typename Integer>
Integer last_operand(std::span<const std::uint8_t> bytes) {
  Integer value = 0;
  if (bytes.size() > sizeof value) std::memcpy(&value, bytes.last(sizeof value).data(), sizeof value);
  return value;
}

Transfer decode_transfer(std::span<const std::uint8_t> bytes, std::uint64_t address) {
  std::size_t start = 0;
  bool repeats = false;
  for (; start < bytes.size() && is_prefix(bytes[start]); ++start)
    repeats |= within(bytes[start], 0xf2, 0xf3);
  if (start == bytes.size()) return {};
  const std::uint8_t opcode = bytes[start];
  const std::uint8_t second = start + 1 < bytes.size() ? bytes[start + 1] : 0;
  const std::uint64_t near = address + bytes.size() + last_operand<std::int8_t>(bytes);
  const std::uint64_t far = address + bytes.size() + last_operand<std::int32_t>(bytes);

  if (repeats && is_string_operation(opcode)) return {Kind::repeat, false, address};
  if (opcode == 0xeb || within(opcode, 0x70, 0x7f) || within(opcode, 0xe0, 0xe3))
    return {Kind::jump, false, near};
  if (opcode == 0xe9 || (opcode == 0x0f && within(second, 0x80, 0x8f))) return {Kind::jump, false, far};
  if (opcode == 0xe8) return {Kind::call, false, far};
  if (opcode == 0xc2 || opcode == 0xc3) return {Kind::function_return, true};
  if (opcode == 0xca || opcode == 0xcb) return {Kind::jump, true};
  if (opcode == 0x0f && second == 0x05) return {Kind::system_call};
  if (opcode == 0xcf || (opcode == 0x0f && second == 0x07)) return {Kind::trap_return, true};
  if (const int operation = second >> 3 & 7; opcode == 0xff && operation >= 2 && operation <= 5) {
    return {operation == 2 ? Kind::call : Kind::jump, true};
  }
  return {};
}

bool uses_only_the_stack(std::span<const std::uint8_t> bytes) {
  while (!bytes.empty() && is_prefix(bytes[0])) bytes = bytes.subspan(1);
  if (bytes.empty()) return false;
  const std::uint8_t opcode = bytes[0];
  return within(opcode, 0x50, 0x5f) || opcode == 0x68 || opcode == 0x6a || opcode == 0x9c || opcode == 0x9d ||
         opcode == 0xc2 || opcode == 0xc3 || opcode == 0xc9 || opcode == 0xcf || opcode == 0xe8;
}

std::optional<std::uint32_t> decode_mark(std::span<const std::uint8_t> bytes) {
  if (bytes.size() != 7 || bytes[0] != 0x0f || bytes[1] != 0x1f || bytes[2] != 0x80) return std::nullopt;
  return last_operand<std::uint32_t>(bytes);
}

}  // namespace

const InstructionSet x86_64_instructions{decode_transfer, uses_only_the_stack, decode_mark, nullptr};

}  // namespace tracegate
