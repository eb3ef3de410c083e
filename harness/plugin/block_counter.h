#pragma once

// Counts how often each block runs, and what its bytes cannot tell: the traps that enter it, the returns that
// a CPU would mispredict, and the runs that a fault cut short. The host decodes the blocks, so all other
// events cost the guest nothing.

#include <array>
#include <vector>

#include "plugin/block.h"

namespace tracegate::plugin {

// Once it is full, a push overwrites the oldest entry.
template <typename Entry, unsigned Size>
class RingStack {
 public:
  void push(Entry entry) {
    entries_[top_++ % Size] = entry;
    depth_ += depth_ < Size ? 1 : 0;
  }
  // A zero if it is empty.
  Entry pop() {
    if (depth_ == 0) return {};
    --depth_;
    return entries_[--top_ % Size];
  }
  unsigned depth() const { return depth_; }
  Entry& below_top(unsigned steps) { return entries_[(top_ - 1 - steps) % Size]; }

 private:
  static_assert((Size & (Size - 1)) == 0, "`top_` wraps round");
  std::array<Entry, Size> entries_{};
  unsigned top_ = 0;
  unsigned depth_ = 0;
};

class BlockCounter {
 public:
  // The state of one virtual CPU.
  struct Cpu {
    Block* last = nullptr;
    RingStack<std::uint64_t, 32> return_stack;  // as deep as that of AMD's Zen, and Intel's since Ice Lake
    RingStack<Block*, 8> interrupted;           // null for a system call
  };

  void enter(Cpu& cpu, Block& block) {
    if (block.counted.runs == 0) return enter_first(cpu, block);
    count_run(cpu, block);
  }

  // Writes the counts, and starts anew.
  void close_window(std::uint32_t window, Output& output);

 private:
  struct Cut {
    Block* block = nullptr;
    std::uint32_t first = 0;
    std::uint64_t runs = 0;
  };

  RunsRecord& listed(Block& block) {
    RunsRecord& counted = block.counted;
    if ((counted.runs | counted.mispredicted) == 0) listed_.push_back(&block);
    return counted;
  }
  // Every call here is a tail call, so the usual step saves no registers.
  void count_run(Cpu& cpu, Block& block) {
    Block* const last = cpu.last;
    cpu.last = &block;
    ++block.counted.runs;
    if (last == nullptr) return;
    if (last->exit.is_indirect || !last->leads_to(block.record.address)) return follow(cpu, *last, block);
    if (last->exit.kind == Transfer::Kind::call) cpu.return_stack.push(last->end);
  }
  void enter_first(Cpu& cpu, Block& block);
  void follow(Cpu& cpu, Block& last, Block& next);
  void resume(Cpu& cpu, std::uint64_t address);
  void complete(Cpu& cpu, Block& block, std::uint64_t next);
  void cut(Block& block, std::uint64_t offset);

  std::vector<Block*> listed_;
  std::vector<Cut> cuts_;
};

}  // namespace tracegate::plugin
