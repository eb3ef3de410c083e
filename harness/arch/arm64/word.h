#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace tracegate::arm64 {

// One A64 instruction. Branches include their forms with pointer authentication.
struct InstructionWord {
  explicit InstructionWord(std::span<const std::uint8_t> bytes) {
    if (bytes.size() == sizeof bits) std::memcpy(&bits, bytes.data(), sizeof bits);
  }

  bool is(std::uint32_t mask, std::uint32_t value) const { return (bits & mask) == value; }

  bool is_system_call() const { return is(0xffe0'001f, 0xd400'0001); }
  bool is_return() const { return is(0xffff'f000, 0xd65f'0000); }
  // br and blr.
  bool is_indirect_branch() const { return is(0xfedf'f000, 0xd61f'0000); }
  // tbz and tbnz.
  bool tests_a_bit() const { return is(0x7e00'0000, 0x3600'0000); }
  // Those, b.cond, cbz and cbnz.
  bool is_conditional_branch() const { return is(0xff00'0000, 0x5400'0000) || is(0x7c00'0000, 0x3400'0000); }

  // Of a branch at `address`, whose distance is in `length` bits from `first` on.
  std::uint64_t target(std::uint64_t address, unsigned first, unsigned length) const {
    return address +
           4 * (static_cast<std::int64_t>(std::uint64_t{bits} << (64 - first - length)) >> (64 - length));
  }

  std::uint32_t bits = 0;
};

}  // namespace tracegate::arm64
