#pragma once

// Counts a guest's instructions by call stack, from inside QEMU.
//
// Sampling in the guest would add to the cost that it explains, and cannot see code that runs with interrupts
// off. A plugin changes nothing that the guest can tell. But it runs once for each block of guest code, so
// the usual step is two comparisons; and QEMU's older interfaces show no registers or memory, so stacks are
// inferred.

#include <cstdint>
#include <deque>
#include <vector>

#include "plugin/block.h"

namespace tracegate::plugin {

struct BlockTally;

// A call or trap in progress, and so one call stack.
struct Frame {
  Frame* parent = nullptr;
  Block* site = nullptr;
  std::uint16_t depth = 0;
  bool is_trap = false;
  std::uint32_t number = 0;
};

// One block under one stack.
struct BlockTally {
  Frame* frame = nullptr;
  Block* block = nullptr;
  std::uint64_t runs = 0;
  std::int64_t instructions = 0;
  std::uint32_t length = 0;  // of the block
  bool is_listed = false;
  std::array<BlockTally*, 2> successors{};  // those reached without a detour; they spare most of the work
  Frame* callee = nullptr;
  Frame* trap = nullptr;
};

// The instructions executed under each call stack, window by window. A guest's registers and memory are not
// read: stacks are rebuilt from the blocks that run, and the stack slots that calls and returns touch. Where
// those touch none, as they use a link register, returns are matched to calls by their addresses.
class CallTree {
 public:
  // The state of one virtual CPU.
  struct Cpu {
    BlockTally* running = nullptr;
    Frame* frame = nullptr;
    std::uint64_t slot = 0;  // of the latest return
    bool is_returning = false;
    bool has_switched = false;
  };

  explicit CallTree(bool has_link_register = false);

  void enter(Cpu& cpu, Block& block);
  // The call or return that ends `block` has used this address for the return address.
  void touch_slot(Cpu& cpu, const Block& block, std::uint64_t slot);
  // The kernel has stored the link register of the task that it leaves there, or loaded that of the next.
  void switch_task(Cpu& cpu, std::uint64_t slot, bool is_store);
  // Tasks may have run unseen.
  void forget_tasks() { ++gaps_; }

  // Writes the counts, and starts anew.
  void close_window(std::uint32_t window, Output& output);

 private:
  struct Caller {
    std::uint64_t key = 0;
    Frame* frame = nullptr;
  };

  BlockTally& step(Cpu& cpu, BlockTally& from, Block& to);
  bool follow_detour(Cpu& cpu, BlockTally& from, Block& to);
  void finish_return(Cpu& cpu, std::uint64_t address);
  void follow_link(Cpu& cpu, BlockTally& from, const Block& to);
  void take_link(Cpu& cpu, BlockTally& from, std::uint64_t address);
  void leave_trap(Cpu& cpu, std::uint64_t address);
  void take_back_from(BlockTally& tally, std::uint64_t address);
  Frame* descend(BlockTally& from, Frame*& child, bool is_trap);
  BlockTally& tally_of(Frame* frame, Block* block);
  BlockTally*& place_of(const Frame* frame, const Block* block);
  Caller& caller_at(std::uint64_t key);
  void count(BlockTally& tally, std::uint64_t runs, std::int64_t instructions);
  std::uint32_t write_frame(Frame& frame, Output& output);

  bool has_link_register_;
  std::uint64_t gaps_ = 0;
  Frame root_;
  std::deque<Frame> frames_;
  std::deque<BlockTally> tallies_;
  std::vector<BlockTally*> index_;  // open addressing
  std::vector<Caller> callers_;
  std::vector<BlockTally*> counted_;
  std::uint32_t frames_written_ = 0;
};

}  // namespace tracegate::plugin
