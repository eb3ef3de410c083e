#include "plugin/call_tree.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <utility>

namespace tracegate::plugin {
namespace {

using Kind = Transfer::Kind;

// Past these limits counts stay exact, and stacks are cut short.
constexpr std::size_t most_tallies = 4'000'000;
constexpr std::uint16_t deepest = 200;

std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  const std::uint64_t product = (a * 0x9e37'79b9'7f4a'7c15 ^ b) * 0xd6e8'feb8'6659'fd93;
  return product ^ product >> 32;
}

}  // namespace

CallTree::CallTree(bool has_link_register)
    : has_link_register_(has_link_register), index_(1 << 16), callers_(1 << 18) {}

void CallTree::enter(Cpu& cpu, Block& block) {
  if (cpu.is_returning) finish_return(cpu, block.record.address);
  if (cpu.running == nullptr) cpu.frame = &root_;
  if (has_link_register_ && cpu.running != nullptr) follow_link(cpu, *cpu.running, block);
  cpu.running = cpu.running == nullptr ? &tally_of(cpu.frame, &block) : &step(cpu, *cpu.running, block);
  count(*cpu.running, 1, cpu.running->length);
}

BlockTally& CallTree::step(Cpu& cpu, BlockTally& from, Block& to) {
  for (BlockTally* known : from.successors) {
    if (known != nullptr && known->block == &to && known->frame == cpu.frame) return *known;
  }
  const bool is_detour = follow_detour(cpu, from, to);
  BlockTally& next = tally_of(cpu.frame, &to);
  if (!is_detour) from.successors = {&next, from.successors[0]};
  return next;
}

// Follows a trap, the return from one, or a block that was cut short; false if the step is none of these. An
// entry to the kernel is known by a block that could not have led there. After an indirect transfer that
// tells nothing, so entries are remembered.
bool CallTree::follow_detour(Cpu& cpu, BlockTally& from, Block& to) {
  const Block& last = *from.block;
  const std::uint64_t address = to.record.address;
  if (last.exit.kind == Kind::trap_return) {
    // A trap that comes before anything has resumed takes the place of the last.
    if (!to.is_trap_entry) leave_trap(cpu, address);
    return true;
  }
  const bool enters_kernel = is_kernel_address(address) && !is_kernel_address(last.record.address);
  if (!to.is_trap_entry && !enters_kernel && last.leads_to(address)) return false;
  if (!to.is_trap_entry && last.holds(address)) {
    // QEMU abandons a block at an access to a device, and runs that instruction unseen.
    take_back_from(from, address);
  } else if (is_kernel_address(address)) {
    to.is_trap_entry = true;
    BlockTally& interrupted = tally_of(cpu.frame, from.block);
    cpu.frame = descend(interrupted, interrupted.trap, true);
  }
  return true;
}

void CallTree::touch_slot(Cpu& cpu, const Block& block, std::uint64_t slot) {
  if (cpu.running == nullptr || cpu.running->block != &block) return;
  if (block.exit.kind == Kind::call) {
    for (const std::uint64_t key : {mix(slot, block.end), mix(slot, 0)})
      caller_at(key) = {key, cpu.running->frame};
    cpu.frame = descend(*cpu.running, cpu.running->callee, false);
  } else {
    cpu.is_returning = true;
    cpu.slot = slot;
  }
}

// A return resumes the stack of the call that filled its slot, which carries us across context switches.
// Tracers and retpolines replace the return address, so the slot alone will do if its call is among those in
// progress. Otherwise this is a task that we have not seen.
void CallTree::finish_return(Cpu& cpu, std::uint64_t address) {
  cpu.is_returning = false;
  const auto caller_of = [&](std::uint64_t key) {
    return caller_at(key).key == key ? caller_at(key).frame : nullptr;
  };
  if (Frame* const caller = caller_of(mix(cpu.slot, address))) {
    cpu.frame = caller;
    return;
  }
  const Frame* const caller = caller_of(mix(cpu.slot, 0));
  while (cpu.frame != caller && cpu.frame != &root_) cpu.frame = cpu.frame->parent;
}

// If a trap comes between, the call or return is taken when that has ended.
void CallTree::follow_link(Cpu& cpu, BlockTally& from, const Block& to) {
  const Block& last = *from.block;
  const std::uint64_t address = to.record.address;
  if (last.exit.kind != Kind::call && (!last.exit.is_indirect || last.exit.kind == Kind::trap_return)) return;
  const bool in_kernel = is_kernel_address(last.record.address);
  if (to.is_trap_entry || in_kernel != is_kernel_address(address)) return;
  if (in_kernel && (!last.leads_to(address) || (last.holds(address) && address != last.record.address)))
    return;
  take_link(cpu, from, address);
}

// Tracers replace the return address by a trampoline's, and later jump to the real one. So a return that
// matches no call leaves the stack as it is, and any indirect jump may end the latest call.
void CallTree::take_link(Cpu& cpu, BlockTally& from, std::uint64_t address) {
  if (from.block->exit.kind == Kind::call) {
    cpu.frame = descend(from, from.callee, false);
    return;
  }
  const bool has_switched = std::exchange(cpu.has_switched, false);
  for (Frame* frame = cpu.frame; frame != &root_ && !frame->is_trap; frame = frame->parent) {
    if (distance(frame->site->end, address) == 0) {
      cpu.frame = frame->parent;
      return;
    }
    if (from.block->exit.kind != Kind::function_return) break;
  }
  // A new task, in the memory of one that has ended.
  if (has_switched) cpu.frame = &root_;
}

void CallTree::switch_task(Cpu& cpu, std::uint64_t slot, bool is_store) {
  if (cpu.running == nullptr) return;
  const std::uint64_t key = mix(slot, gaps_);
  Caller& saved = caller_at(key);
  if (is_store) saved = {key, cpu.frame};
  cpu.frame = saved.key == key ? saved.frame : &root_;
  cpu.has_switched = !is_store;
}

void CallTree::leave_trap(Cpu& cpu, std::uint64_t address) {
  if (!cpu.frame->is_trap) {
    if (!is_kernel_address(address)) cpu.frame = &root_;
    return;
  }
  // Only the root has no site, and it is no trap.
  assert(cpu.frame->site != nullptr && cpu.frame->parent != nullptr);
  Block& site = *cpu.frame->site;
  cpu.frame = cpu.frame->parent;
  if (site.exit.kind == Kind::system_call && address != site.end && !site.holds(address)) {
    cpu.frame = &root_;  // a new program, or a signal's handler
  } else if (site.holds(address) && address != site.exit.target &&
             !(site.exit.is_indirect && address == site.record.address)) {
    take_back_from(tally_of(cpu.frame, &site), address);  // a fault
  } else if (has_link_register_) {
    take_link(cpu, tally_of(cpu.frame, &site), address);
  }
}

// A block counts in full as it starts. These instructions did not run then, and are about to count again.
void CallTree::take_back_from(BlockTally& tally, std::uint64_t address) {
  assert(tally.block->holds(address));
  const std::vector<std::uint16_t>& offsets = tally.block->offsets;
  const auto first = std::lower_bound(offsets.begin(), offsets.end(), address - tally.block->record.address);
  count(tally, 0, first - offsets.end());
}

Frame* CallTree::descend(BlockTally& from, Frame*& child, bool is_trap) {
  if (child != nullptr) return child;
  if (from.frame->depth >= deepest || tallies_.size() >= most_tallies) return from.frame;
  const auto depth = static_cast<std::uint16_t>(from.frame->depth + 1);
  return child = &frames_.emplace_back(Frame{from.frame, from.block, depth, is_trap});
}

BlockTally*& CallTree::place_of(const Frame* frame, const Block* block) {
  for (std::uint64_t i =
           mix(reinterpret_cast<std::uintptr_t>(frame), reinterpret_cast<std::uintptr_t>(block));
       ; ++i) {
    BlockTally*& place = index_[i & (index_.size() - 1)];
    if (place == nullptr || (place->frame == frame && place->block == block)) return place;
  }
}

BlockTally& CallTree::tally_of(Frame* frame, Block* block) {
  if (BlockTally* const found = place_of(frame, block)) return *found;
  if (tallies_.size() * 2 > index_.size()) {
    index_.assign(index_.size() * 4, nullptr);
    for (BlockTally& tally : tallies_) place_of(tally.frame, tally.block) = &tally;
  }
  // The search in place_of() ends only at an empty place, and wraps round by a mask.
  assert(tallies_.size() + 1 < index_.size() && std::has_single_bit(index_.size()));
  const auto length = static_cast<std::uint32_t>(block->offsets.size());
  return *(place_of(frame, block) =
               &tallies_.emplace_back(BlockTally{.frame = frame, .block = block, .length = length}));
}

CallTree::Caller& CallTree::caller_at(std::uint64_t key) {
  return callers_[key & (callers_.size() - 1)];
}

void CallTree::count(BlockTally& tally, std::uint64_t runs, std::int64_t instructions) {
  tally.runs += runs;
  tally.instructions += instructions;
  if (!tally.is_listed) counted_.push_back(&tally);
  tally.is_listed = true;
}

void CallTree::close_window(std::uint32_t window, Output& output) {
  for (BlockTally* tally : counted_) {
    output.add(Tag::count, CountRecord{window, write_frame(*tally->frame, output),
                                       output.number_of(*tally->block), tally->runs, tally->instructions});
    tally->runs = 0;
    tally->instructions = 0;
    tally->is_listed = false;
  }
  counted_.clear();
}

std::uint32_t CallTree::write_frame(Frame& frame, Output& output) {
  if (frame.parent == nullptr || frame.number != 0) return frame.number;
  const FrameRecord record{write_frame(*frame.parent, output), output.number_of(*frame.site)};
  // A reader must have met the parent by now.
  assert(record.parent <= frames_written_);
  output.add(Tag::frame, record);
  return frame.number = ++frames_written_;
}

}  // namespace tracegate::plugin
