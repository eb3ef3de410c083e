#include "plugin/block_counter.h"

#include <algorithm>

namespace tracegate::plugin {
namespace {

// Whether a trap that resumes here was a fault inside the block, and no interrupt after it.
bool is_fault_in(const Block& block, std::uint64_t address) {
  const std::uint64_t offset = distance(block.record.address, address);
  if (offset >= block.end - block.record.address) return false;
  return block.exit.is_indirect || block.exit.target == 0 || distance(block.exit.target, address) != 0;
}

}  // namespace

void BlockCounter::enter_first(Cpu& cpu, Block& block) {
  listed(block);
  count_run(cpu, block);
}

// An entry to the kernel is known by a block that could not have led there. After an indirect transfer that
// tells nothing, so entries are remembered.
void BlockCounter::follow(Cpu& cpu, Block& last, Block& next) {
  const std::uint64_t address = next.record.address;
  const Transfer::Kind kind = last.exit.kind;
  if (!next.starts_a_trap) {
    if (kind == Transfer::Kind::trap_return) return resume(cpu, address);
    if (kind == Transfer::Kind::system_call) return cpu.interrupted.push(nullptr);
    if (!is_kernel_address(address) || (last.exit.is_indirect && is_kernel_address(last.record.address)))
      return complete(cpu, last, address);
    // QEMU abandons a block at an access to a device, and runs that instruction unseen.
    if (last.holds(address)) return cut(last, address - last.record.address);
    next.starts_a_trap = true;
  }
  ++next.counted.traps;
  // A trap that comes before anything has resumed takes the place of the last.
  if (kind != Transfer::Kind::trap_return) cpu.interrupted.push(&last);
}

// Other tasks may have run since a fault, so it need not be the latest entry.
void BlockCounter::resume(Cpu& cpu, std::uint64_t address) {
  auto& interrupted = cpu.interrupted;
  if (interrupted.depth() == 0) return;
  // A system call that ends is by far the most common case.
  const unsigned depth = interrupted.below_top(0) == nullptr ? 0 : interrupted.depth();
  for (unsigned steps = 0; steps < depth; ++steps) {
    Block*& block = interrupted.below_top(steps);
    if (block == nullptr || !is_fault_in(*block, address)) continue;
    cut(*block, distance(block->record.address, address));
    block = interrupted.below_top(0);
    interrupted.pop();
    return;
  }
  Block* const block = interrupted.pop();
  if (block != nullptr && (block->exit.is_indirect || distance(block->exit.target, address) == 0))
    complete(cpu, *block, address);
}

void BlockCounter::complete(Cpu& cpu, Block& block, std::uint64_t next) {
  if (block.exit.kind == Transfer::Kind::call) cpu.return_stack.push(block.end);
  if (block.exit.kind != Transfer::Kind::function_return) return;
  const std::uint64_t predicted = cpu.return_stack.pop();
  if (predicted == 0 || distance(predicted, next) != 0) ++listed(block).mispredicted;
}

void BlockCounter::cut(Block& block, std::uint64_t offset) {
  const auto first =
      static_cast<std::uint32_t>(std::ranges::lower_bound(block.offsets, offset) - block.offsets.begin());
  if (cuts_.empty() || cuts_.back().block != &block || cuts_.back().first != first)
    cuts_.push_back({&block, first});
  ++cuts_.back().runs;
}

void BlockCounter::close_window(std::uint32_t window, Output& output) {
  for (Block* block : listed_) {
    block->counted.window = window;
    block->counted.block = output.number_of(*block);
    output.add(Tag::runs, block->counted);
    block->counted = {};
  }
  for (const Cut& cut : cuts_)
    output.add(Tag::cut, CutRecord{window, output.number_of(*cut.block), cut.first, cut.runs});
  listed_.clear();
  cuts_.clear();
}

}  // namespace tracegate::plugin
