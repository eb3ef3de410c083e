#include "target/plugin/call_tree.h"

#include <algorithm>
#include <utility>

namespace tracegate::plugin {
namespace {

using Kind = Transfer::Kind;

// Past these limits counts stay exact, and stacks are cut short.
constexpr std::size_t most_tallies = 4'000'000;
constexpr std::uint16_t deepest = 200;
// A guest that never stops opening windows must not fill the host's memory.
constexpr std::uint32_t most_windows = 256;
constexpr std::uint64_t kernel_stack_size = 16 << 10;

std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  const std::uint64_t product = (a * 0x9e37'79b9'7f4a'7c15 ^ b) * 0xd6e8'feb8'6659'fd93;
  return product ^ product >> 32;
}

bool leads_to(const Block& block, std::uint64_t address) {
  return block.exit.is_indirect || address == block.end || address == block.exit.target;
}

bool holds(const Block& block, std::uint64_t address) {
  return address >= block.record.address && address < block.end;
}

template <typename Record>
void append(std::string& output, Tag tag, const Record& record) {
  output += static_cast<char>(tag);
  output.append(reinterpret_cast<const char*>(&record), sizeof record);
}

}  // namespace

CallTree::CallTree() : index_(1 << 16), callers_(1 << 16) {}

void CallTree::enter(Cpu& cpu, Block& block) {
  if (cpu.running == nullptr) {
    cpu.frame = &root_;
  } else {
    follow(cpu, *cpu.running, block);
  }
  if (block.latest == nullptr || block.latest->frame != cpu.frame)
    block.latest = &tally_of(cpu.frame, &block);
  cpu.running = block.latest;
  count(*cpu.running, 1, static_cast<std::int64_t>(block.offsets.size()));
}

// An entry to the kernel is known by a block that could not have led there. After an indirect transfer that
// tells nothing, so entries are remembered.
void CallTree::follow(Cpu& cpu, Tally& from, Block& to) {
  const Block& last = *from.block;
  const std::uint64_t address = to.record.address;
  if (cpu.is_returning) finish_return(cpu, address);
  if (last.exit.kind == Kind::trap_return) leave_trap(cpu, address);
  if (!to.is_trap_entry) {
    const bool enters_kernel = is_kernel_address(address) && !is_kernel_address(last.record.address);
    if (!enters_kernel && leads_to(last, address)) return;
    // QEMU abandons a block at an access to a device, and runs that instruction unseen.
    if (holds(last, address)) return take_back_from(from, address);
    if (!is_kernel_address(address)) return;
    to.is_trap_entry = true;
  }
  Tally& interrupted = tally_of(cpu.frame, from.block);
  cpu.frame = descend(interrupted, interrupted.trap, true);
}

void CallTree::touch_slot(Cpu& cpu, const Block& block, std::uint64_t slot) {
  if (cpu.running == nullptr || cpu.running->block != &block) return;
  if (block.exit.kind == Kind::call) {
    for (const std::uint64_t key : {mix(slot, block.end), mix(slot, 0)})
      caller_at(key) = {key, cpu.running->frame};
    cpu.frame = descend(*cpu.running, cpu.running->callee, false);
  } else {
    cpu.is_returning = true;
    cpu.slot_before_return = cpu.slot;
  }
  cpu.slot = slot;
}

// A return resumes the stack of the call that filled its slot, which carries us across context switches.
// Tracers and retpolines replace the return address, so on one stack the slot alone will do.
void CallTree::finish_return(Cpu& cpu, std::uint64_t address) {
  cpu.is_returning = false;
  const auto resume = [&](std::uint64_t key) {
    const Caller& caller = caller_at(key);
    if (caller.key == key) cpu.frame = caller.frame;
    return caller.key == key;
  };
  if (resume(mix(cpu.slot, address))) return;
  const bool same_stack = cpu.slot / kernel_stack_size == cpu.slot_before_return / kernel_stack_size;
  if (same_stack || !is_kernel_address(cpu.slot)) {
    resume(mix(cpu.slot, 0));
  } else {
    cpu.frame = &root_;  // a new task
  }
}

void CallTree::leave_trap(Cpu& cpu, std::uint64_t address) {
  if (!cpu.frame->is_trap) {
    if (!is_kernel_address(address)) cpu.frame = &root_;
    return;
  }
  Block& site = *cpu.frame->site;
  cpu.frame = cpu.frame->parent;
  if (site.exit.kind == Kind::system_call && address != site.end && !holds(site, address)) {
    cpu.frame = &root_;  // a new program, or a signal's handler
  } else if (holds(site, address) && address != site.exit.target &&
             !(site.exit.is_indirect && address == site.record.address)) {
    take_back_from(tally_of(cpu.frame, &site), address);  // a fault
  }
}

// A block counts in full as it starts. These instructions did not run then, and are about to count again.
void CallTree::take_back_from(Tally& tally, std::uint64_t address) {
  const std::vector<std::uint16_t>& offsets = tally.block->offsets;
  const auto first = std::lower_bound(offsets.begin(), offsets.end(), address - tally.block->record.address);
  count(tally, 0, first - offsets.end());
}

Frame* CallTree::descend(Tally& from, Frame*& child, bool is_trap) {
  if (child != nullptr) return child;
  if (from.frame->depth >= deepest || tallies_.size() >= most_tallies) return from.frame;
  const auto depth = static_cast<std::uint16_t>(from.frame->depth + 1);
  return child = &frames_.emplace_back(Frame{from.frame, from.block, depth, is_trap});
}

Tally*& CallTree::place_of(const Frame* frame, const Block* block) {
  for (std::uint64_t i =
           mix(reinterpret_cast<std::uintptr_t>(frame), reinterpret_cast<std::uintptr_t>(block));
       ; ++i) {
    Tally*& place = index_[i & (index_.size() - 1)];
    if (place == nullptr || (place->frame == frame && place->block == block)) return place;
  }
}

Tally& CallTree::tally_of(Frame* frame, Block* block) {
  if (Tally* const found = place_of(frame, block)) return *found;
  if (tallies_.size() * 2 > index_.size()) {
    index_.assign(index_.size() * 4, nullptr);
    for (Tally& tally : tallies_) place_of(tally.frame, tally.block) = &tally;
  }
  return *(place_of(frame, block) = &tallies_.emplace_back(Tally{frame, block}));
}

CallTree::Caller& CallTree::caller_at(std::uint64_t key) {
  return callers_[key & (callers_.size() - 1)];
}

void CallTree::count(Tally& tally, std::uint64_t runs, std::int64_t instructions) {
  if (!is_counting_) return;
  tally.runs += runs;
  tally.instructions += instructions;
  if (!tally.is_listed) counted_.push_back(&tally);
  tally.is_listed = true;
}

std::string CallTree::open_window() {
  std::string output = close_window();
  is_counting_ = windows_ < most_windows;
  if (!is_counting_ && !std::exchange(overflowed_, true)) output += static_cast<char>(Tag::overflow);
  return output;
}

std::string CallTree::close_window() {
  std::string output;
  if (!is_counting_) return output;
  for (Tally* tally : counted_) {
    const CountRecord record{windows_, write_frame(*tally->frame, output), write_block(*tally->block, output),
                             tally->runs, tally->instructions};
    append(output, Tag::count, record);
    tally->runs = 0;
    tally->instructions = 0;
    tally->is_listed = false;
  }
  counted_.clear();
  is_counting_ = false;
  ++windows_;
  return output;
}

std::uint32_t CallTree::write_block(Block& block, std::string& output) {
  if (block.number != 0) return block.number;
  append(output, Tag::block, block.record);
  return block.number = ++blocks_written_;
}

std::uint32_t CallTree::write_frame(Frame& frame, std::string& output) {  // NOLINT(misc-no-recursion)
  if (frame.parent == nullptr || frame.number != 0) return frame.number;
  const FrameRecord record{write_frame(*frame.parent, output), write_block(*frame.site, output)};
  append(output, Tag::frame, record);
  return frame.number = ++frames_written_;
}

}  // namespace tracegate::plugin
