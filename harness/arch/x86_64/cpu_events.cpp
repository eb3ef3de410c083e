#include "arch/cpu_events.h"

#include <capstone/capstone.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "base/error.h"

namespace tracegate {
namespace {

bool has_memory_operand(const cs_x86& detail) {
  for (const cs_x86_op& operand : std::span(detail.operands, detail.op_count)) {
    if (operand.type == X86_OP_MEM) return true;
  }
  return false;
}

bool is_jump(const cs_detail& detail) {
  return std::ranges::count(std::span(detail.groups, detail.groups_count), X86_GRP_JUMP) > 0;
}

// Capstone gives `movsd` and `cmpsd` one name each for a string and an SSE instruction, so this goes by
// opcode.
bool is_repeated_string_operation(const cs_x86& detail) {
  const std::uint8_t opcode = detail.opcode[0];
  return (detail.prefix[0] == X86_PREFIX_REP || detail.prefix[0] == X86_PREFIX_REPNE) &&
         ((opcode >= 0xa4 && opcode <= 0xa7) || (opcode >= 0xaa && opcode <= 0xaf));
}

// A kernel that finds one CPU overwrites its `lock` prefixes with `ds`. A production machine has several.
bool had_lock_prefix(const cs_insn& instruction) {
  return instruction.bytes[0] == X86_PREFIX_DS && has_memory_operand(instruction.detail->x86) &&
         instruction.id != X86_INS_CALL && instruction.id != X86_INS_JMP && instruction.id != X86_INS_CLFLUSH;
}

std::optional<CpuEvent> event_of(const cs_insn& instruction, bool in_kernel) {
  const cs_x86& detail = instruction.detail->x86;
  if (detail.prefix[0] == X86_PREFIX_LOCK || (in_kernel && had_lock_prefix(instruction)))
    return CpuEvent::locked_operations;
  const cs_x86_op& first = detail.operands[0];
  switch (instruction.id) {
    case X86_INS_SYSCALL:
      return CpuEvent::system_calls;
    case X86_INS_RET:
      return in_kernel ? CpuEvent::kernel_returns : CpuEvent::user_returns;
    case X86_INS_CALL:
    case X86_INS_JMP:
      return first.type == X86_OP_IMM ? std::nullopt : std::optional(CpuEvent::indirect_branches);
    case X86_INS_XCHG:
      return has_memory_operand(detail) ? std::optional(CpuEvent::locked_operations) : std::nullopt;
    case X86_INS_MFENCE:
    case X86_INS_SFENCE:
      return CpuEvent::memory_fences;
    case X86_INS_LFENCE:
      return CpuEvent::load_fences;
    case X86_INS_MOV:
      if (first.type != X86_OP_REG) return std::nullopt;
      if (first.reg == X86_REG_CR3) return CpuEvent::address_space_switches;
      // Without INVPCID, that is how the kernel flushes its global pages.
      return first.reg == X86_REG_CR4 ? std::optional(CpuEvent::tlb_flushes) : std::nullopt;
    case X86_INS_INVLPG:
    case X86_INS_INVPCID:
      return CpuEvent::tlb_flushes;
    case X86_INS_RDMSR:
    case X86_INS_WRMSR:
      return CpuEvent::msr_accesses;
    case X86_INS_RDTSC:
    case X86_INS_RDTSCP:
    case X86_INS_RDPMC:
      return CpuEvent::timer_reads;
    case X86_INS_DIV:
    case X86_INS_IDIV:
      return CpuEvent::divisions;
    case X86_INS_CLI:
    case X86_INS_STI:
    case X86_INS_POPFQ:
      return CpuEvent::interrupt_maskings;
    case X86_INS_VERW:
      return CpuEvent::buffer_clears;
    case X86_INS_FXSAVE:
    case X86_INS_FXSAVE64:
    case X86_INS_FXRSTOR:
    case X86_INS_FXRSTOR64:
    case X86_INS_XSAVE:
    case X86_INS_XSAVE64:
    case X86_INS_XSAVEC:
    case X86_INS_XSAVEC64:
    case X86_INS_XSAVEOPT:
    case X86_INS_XSAVEOPT64:
    case X86_INS_XSAVES:
    case X86_INS_XSAVES64:
    case X86_INS_XRSTOR:
    case X86_INS_XRSTOR64:
    case X86_INS_XRSTORS:
    case X86_INS_XRSTORS64:
      return CpuEvent::fpu_switches;
    default:
      return is_jump(*instruction.detail) ? std::optional(CpuEvent::branches) : std::nullopt;
  }
}

class Disassembler {
 public:
  Disassembler() {
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle_) != CS_ERR_OK) throw Error("Capstone cannot decode x86-64");
    cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
    instruction_ = cs_malloc(handle_);
  }
  Disassembler(const Disassembler&) = delete;
  Disassembler& operator=(const Disassembler&) = delete;
  ~Disassembler() {
    cs_free(instruction_, 1);
    cs_close(&handle_);
  }

  void add_events(std::span<const std::uint8_t> instruction, bool in_kernel, EventVector& events) {
    const std::uint8_t* code = instruction.data();
    std::size_t size = instruction.size();
    std::uint64_t address = 0;
    if (!cs_disasm_iter(handle_, &code, &size, &address, instruction_)) return;
    const cs_x86& detail = instruction_->detail->x86;
    if (is_repeated_string_operation(detail)) {
      // Under -icount, each round is an execution of its own.
      events[CpuEvent::string_rounds] += 1;
      events[CpuEvent::string_bytes] += detail.operands[0].size;
    } else if (const std::optional<CpuEvent> event = event_of(*instruction_, in_kernel)) {
      events[*event] += 1;
    }
  }

 private:
  csh handle_ = 0;
  cs_insn* instruction_ = nullptr;
};

}  // namespace

EventDecoder x86_64_event_decoder() {
  return std::bind_front(&Disassembler::add_events, std::make_shared<Disassembler>());
}

}  // namespace tracegate
