#pragma once

// Counts each CPU's accesses by cache line.
//
// Under -icount the CPUs take a handful of long turns, so a simulation of coherence would see a line move a
// handful of times however hot it is. Totals for each CPU do not depend on the turns, and bound what CPUs
// that run at once would suffer. Timer ticks are left out: they share lines too, but follow time and not the
// work.

#include <vector>

#include "plugin/block.h"

namespace tracegate::plugin {

class LineCounter {
 public:
  // The state of one virtual CPU.
  struct Cpu {
    Block* block = nullptr;
    bool in_tick = false;
    std::uint32_t tally = 0;  // of this run's latest access, counted from 1
    std::uint64_t word = 0;   // of that access
    bool has_written = false;
    std::uint64_t user_page = 0;  // the latest, and where it lies
    std::uint64_t physical_page = 0;
  };
  struct Access {
    std::uint64_t address = 0;
    unsigned size = 0;
    bool is_store = false;
  };
  static constexpr std::uint64_t not_memory = ~std::uint64_t{0};

  explicit LineCounter(std::uint64_t timer_handler) : timer_handler_(timer_handler) {}

  void enter(Cpu& cpu, Block& block) const {
    if (cpu.block == &block && block.record.ends_in_rep) return;
    if (cpu.in_tick && cpu.block->exit.kind == Transfer::Kind::trap_return) cpu.in_tick = false;
    cpu.in_tick |= block.record.address == timer_handler_;
    cpu.block = &block;
    cpu.tally = 0;
    // Only the kernel changes what an address means.
    if (is_kernel_address(block.record.address)) cpu.user_page = 0;
  }

  // `physical` gives the access's physical address, or not_memory for a device's. It is slow.
  void access(Cpu& cpu, std::uint32_t number, const Access& access, const auto& physical) {
    if (cpu.in_tick || cpu.block == nullptr) return;
    constexpr std::uint64_t page_size = 4096;
    std::uint64_t address = access.address;
    if (!is_kernel_address(address)) {
      if (const std::uint64_t page = address & -page_size; page != cpu.user_page) {
        cpu.user_page = page;
        cpu.physical_page = physical() & -page_size;
      }
      address = cpu.physical_page | address % page_size;
    }
    if (cpu.tally == 0 || tallies_[cpu.tally - 1].record.line != (address & -line_size)) {
      if (!visit(cpu, number, address & -line_size)) return;
      // Each CPU's interrupt controller lies at the same address.
      if (Tally& tally = tallies_[cpu.tally - 1]; tally.record.accesses == 1)
        tally.is_device = physical() == not_memory;
    } else if (cpu.word != address / 8 && !cpu.block->record.ends_in_rep) {
      // Neighbouring words count apart, or the count would depend on whether a line happens to end between.
      ++tallies_[cpu.tally - 1].record.accesses;
      cpu.has_written = false;
    }
    cpu.word = address / 8;
    LineRecord& record = tallies_[cpu.tally - 1].record;
    const std::uint64_t bytes =
        (~std::uint64_t{0} >> (line_size - std::min<std::uint64_t>(access.size, line_size)))
        << address % line_size;
    record.used_bytes |= bytes;
    if (!access.is_store) return;
    record.written_bytes |= bytes;
    record.writes += cpu.has_written ? 0 : 1;
    cpu.has_written = true;
  }

  // Writes the counts of the lines that were shared, and starts anew.
  void close_window(std::uint32_t window, Output& output);

 private:
  struct Tally {
    LineRecord record;
    Block* block = nullptr;
    bool is_device = false;
  };

  // Counts an access, and makes its tally the CPU's. False if there is no room for it.
  bool visit(Cpu& cpu, std::uint32_t number, std::uint64_t line);
  std::uint32_t& place_of(std::uint64_t line, const Block* block, std::uint32_t cpu);

  std::uint64_t timer_handler_;
  std::vector<Tally> tallies_;
  std::vector<std::uint32_t> index_;  // open addressing; tallies count from 1
  std::uint32_t running_cpu_ = 0;
  std::uint32_t turn_ = 0;
  bool is_full_ = false;
};

}  // namespace tracegate::plugin
