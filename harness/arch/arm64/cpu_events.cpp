#include "arch/cpu_events.h"

#include <optional>

#include "arch/arm64/word.h"

namespace tracegate {
namespace arm64 {
namespace {

// The operands of mrs and msr that name a system register.
constexpr std::uint32_t system_register(unsigned op1, unsigned crn, unsigned crm, unsigned op2) {
  return op1 << 11 | crn << 7 | crm << 3 | op2;
}

std::optional<CpuEvent> event_of_register_access(const InstructionWord& word) {
  const bool is_read = word.is(1U << 21, 1U << 21);
  switch (word.bits >> 5 & 0x3fff) {
    case system_register(0, 2, 0, 0):  // TTBR0_EL1, which a switch writes twice
      return is_read ? std::nullopt : std::optional(CpuEvent::msr_accesses);
    case system_register(0, 2, 0, 1):  // TTBR1_EL1, which holds the ASID
      return is_read ? std::nullopt : std::optional(CpuEvent::address_space_switches);
    case system_register(3, 14, 0, 1):  // CNTPCT_EL0
    case system_register(3, 14, 0, 2):  // CNTVCT_EL0
      return CpuEvent::timer_reads;
    case system_register(3, 4, 2, 1):  // DAIF
      return is_read ? std::nullopt : std::optional(CpuEvent::interrupt_maskings);
    case system_register(3, 4, 4, 1):  // FPSR, once in each save or restore
      return CpuEvent::fpu_switches;
    case system_register(3, 4, 2, 0):  // NZCV
      return std::nullopt;
    default:
      // The pointers to the task, the CPU's data and the thread's are read all the time, and cheaply.
      return is_read ? std::nullopt : std::optional(CpuEvent::msr_accesses);
  }
}

// ldadd, swp and their kin; cas and casp; and the store that ends an exclusive pair.
bool is_atomic(const InstructionWord& word) {
  const bool is_ldapr = word.is(0x3fff'fc00, 0x38bf'c000);
  return (word.is(0x3f20'0c00, 0x3820'0000) && !is_ldapr) || word.is(0x3fa0'7c00, 0x08a0'7c00) ||
         word.is(0xbfa0'7c00, 0x0820'7c00) || word.is(0x3fc0'0000, 0x0800'0000);
}

std::optional<CpuEvent> event_of(const InstructionWord& word, bool in_kernel) {
  if (word.is_system_call()) return CpuEvent::system_calls;
  if (word.is_return()) return in_kernel ? CpuEvent::kernel_returns : CpuEvent::user_returns;
  if (word.is_indirect_branch()) return CpuEvent::indirect_branches;
  if (word.is_conditional_branch()) return CpuEvent::branches;
  if (is_atomic(word)) return CpuEvent::locked_operations;
  if (word.is(0xffff'f0df, 0xd503'309f)) return CpuEvent::memory_fences;       // dsb, dmb
  if (word.is(0xffff'f0df, 0xd503'30df)) return CpuEvent::load_fences;         // isb, sb
  if (word.is(0xffff'f0df, 0xd503'40df)) return CpuEvent::interrupt_maskings;  // msr daifset, daifclr
  if (word.is(0xfff8'f000, 0xd508'8000)) return CpuEvent::tlb_flushes;
  if (word.is(0x7fe0'f800, 0x1ac0'0800)) return CpuEvent::divisions;
  if (word.is(0xffd8'0000, 0xd518'0000)) return event_of_register_access(word);
  return std::nullopt;
}

void add_events(std::span<const std::uint8_t> instruction, bool in_kernel, EventVector& events) {
  constexpr double zeroed_block = 64;
  const InstructionWord word(instruction);
  if (word.is(0xffff'ffe0, 0xd50b'7420)) {  // dc zva
    events[CpuEvent::string_bytes] += zeroed_block;
  } else if (const std::optional<CpuEvent> event = event_of(word, in_kernel)) {
    events[*event] += 1;
  }
}

}  // namespace
}  // namespace arm64

EventDecoder arm64_event_decoder() {
  return arm64::add_events;
}

}  // namespace tracegate
