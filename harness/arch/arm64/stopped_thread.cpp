#include "arch/stopped_thread.h"

#include <elf.h>
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>

// A thread that is killed meanwhile makes ptrace fail here. The wait for its next stop finds that out.

namespace tracegate::native {
namespace {

constexpr unsigned syscall_length = 4;
constexpr std::size_t number_register = 8;

template <typename Value>
void write_registers(pid_t thread, unsigned set, Value value) {
  iovec place{&value, sizeof value};
  ptrace(PTRACE_SETREGSET, thread, std::uintptr_t{set}, &place);
}

user_regs_struct with_arguments(user_regs_struct registers, const SystemCall& call) {
  std::ranges::copy(call.arguments, registers.regs);
  return registers;
}

}  // namespace

std::uint32_t audit_architecture() {
  return AUDIT_ARCH_AARCH64;
}

std::optional<std::size_t> path_argument(std::int64_t call) {
  switch (call) {
    case SYS_execve:
      return 0;
    case SYS_openat:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_faccessat:
    case SYS_faccessat2:
      return 1;
    default:
      return std::nullopt;
  }
}

bool is_poll(std::int64_t call) {
  return call == SYS_epoll_pwait || call == SYS_epoll_pwait2 || call == SYS_ppoll || call == SYS_pselect6;
}

StoppedThread::StoppedThread(pid_t thread) : thread_(thread) {
  iovec place{&registers_, sizeof registers_};
  ptrace(PTRACE_GETREGSET, thread, std::uintptr_t{NT_PRSTATUS}, &place);
}

// The kernel has already taken the number from x8, and keeps it in a register set of its own.
void StoppedThread::replace(const SystemCall& call) const {
  write_registers(thread_, NT_PRSTATUS, with_arguments(registers_, call));
  write_registers(thread_, NT_ARM_SYSTEM_CALL, static_cast<int>(call.number));
}

void StoppedThread::start_anew(const SystemCall& call) const {
  user_regs_struct registers = with_arguments(registers_, call);
  registers.regs[number_register] = call.number;
  registers.pc -= syscall_length;
  write_registers(thread_, NT_PRSTATUS, registers);
  write_registers(thread_, NT_ARM_SYSTEM_CALL, -1);
}

void StoppedThread::return_with(std::int64_t result) const {
  user_regs_struct registers = registers_;
  registers.regs[0] = result;
  write_registers(thread_, NT_PRSTATUS, registers);
}

}  // namespace tracegate::native
