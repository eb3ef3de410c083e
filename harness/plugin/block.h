#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "arch/instructions.h"
#include "plugin/records.h"

namespace tracegate::plugin {

// QEMU shares a block among the processes that map its page, and tells only its address in the first. So in
// user space only the offset in the page is sure.
inline std::uint64_t distance(std::uint64_t from, std::uint64_t to) {
  constexpr std::uint64_t page_size = 4096;
  return is_kernel_address(from) || is_kernel_address(to) ? to - from : (to - from) % page_size;
}

// A run of instructions that QEMU translated together.
struct alignas(64) Block {
  // Those that every step reads come first, to share a cache line.
  std::uint64_t end = 0;
  Transfer exit;
  RunsRecord counted;  // in the open window
  BlockRecord record;

  std::vector<std::uint16_t> offsets;  // of each instruction
  std::string code;                    // see Tag::block
  bool is_trap_entry = false;          // as the call tree has found
  bool starts_a_trap = false;          // as the block counter has

  std::uint32_t number = 0;  // 0 until its record is written

  bool leads_to(std::uint64_t address) const {
    return exit.is_indirect || address == end || address == exit.target;
  }
  bool holds(std::uint64_t address) const { return address >= record.address && address < end; }
};

// The records that have yet to be delivered.
class Output {
 public:
  void add(Tag tag, const auto& record) {
    text_ += static_cast<char>(tag);
    text_.append(reinterpret_cast<const char*>(&record), sizeof record);
  }

  // The first call for a block adds its record.
  std::uint32_t number_of(Block& block) {
    if (block.number != 0) return block.number;
    block.record.code_size = static_cast<std::uint32_t>(block.code.size());
    add(Tag::block, block.record);
    text_ += block.code;
    return block.number = ++blocks_;
  }

  std::string& text() { return text_; }

 private:
  std::string text_;
  std::uint32_t blocks_ = 0;
};

}  // namespace tracegate::plugin
