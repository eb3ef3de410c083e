#pragma once

// All that tracegate knows of one CPU architecture. The rest of the code names no register, opcode, QEMU
// machine or symbol prefix, so another architecture is another folder here.
//
// The knowledge is needed in four places that can share no code, and each has its header:
//
//   architecture.h   what the host asks about a kernel: how to find, boot and read it
//   instructions.h   what the QEMU plugin decodes; it runs inside QEMU and links no library of ours
//   native.h         what the programs beside the kernel execute; it is chosen when they are compiled
//   stopped_thread.h what the agent does to another process's system calls

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/text.h"

namespace tracegate {

enum class Acceleration {
  counting,  // emulation with -icount: one instruction is one guest nanosecond
  emulation,
  kvm,
};

// The header of a kernel in the architecture's boot format.
struct BootHeader {
  std::string release;         // empty if it does not say
  std::size_t least_size = 0;  // of the whole file
};

struct Architecture {
  struct Boot {
    std::string format;        // "bzImage"
    std::string tree_folder;   // the architecture's own in a kernel tree
    std::string image_folder;  // where a build leaves the image
    std::string make_arch;     // the value of ARCH
    // Nothing unless the bytes start such an image.
    std::optional<BootHeader> (*header)(std::string_view start);
    // The vmlinux in a whole image, maybe compressed; empty if its header points to none.
    std::string_view (*payload)(std::string_view image);
    // QEMU enters a vmlinux only through this ELF note, which `entry_option` adds. Empty if it cannot.
    std::string entry_note_owner;
    unsigned entry_note_type = 0;
    std::string entry_option;
  };

  struct Machine {
    std::string qemu_program;
    std::string qemu_package;
    std::string qemu_machine;
    std::string emulated_cpu;
    std::string cpu_check;             // follows that, so that QEMU refuses what it cannot emulate
    std::string console;               // a device in /dev
    Strings kvm_flags;                 // of /proc/cpuinfo: one of them is needed, if there are any
    Strings cpu_identity;              // the keys of /proc/cpuinfo that tell one model from another
    std::string cpu_features;          // the key that lists them
    std::string profile;               // the shipped machine profile that prices its events by default
    bool boots_in_lockdown = false;    // a watchpoint can serve as the doorbell of sys/mailbox.h
    double cycles_per_gauge_step = 0;  // of native::chain_loop, on any current CPU
    std::string (*kernel_parameters)(Acceleration acceleration);
    // Under -icount: whether the kernel hangs in its boot if it starts the other CPUs itself.
    bool (*hangs_starting_cpus)(const std::string& release);
    // Whether the registers in an oops are such as only a fault of QEMU's own produces.
    bool (*blames_emulator)(std::string_view oops);
  };

  // Registers go by the names that probes give them.
  struct Calls {
    Strings saved;  // the words of struct pt_regs, in order
    Strings arguments;
    Strings syscall_arguments;
    Strings go_arguments;  // from Go 1.17 on
    std::string result;
    Strings special;          // those that never hold an argument
    Strings syscall_context;  // what else a probe may sensibly read of a system call's pt_regs
    std::string syscall_prefix;
    std::string compat_syscall_prefix;
    std::string bpf_target;  // the macro that has libbpf's headers use these registers
    // A struct with such a member shows that a BPF object was compiled for them.
    std::vector<std::pair<std::string, std::string>> register_records;
  };

  // These search bytes without decoding them, so they may find what is not there, and miss nothing.
  struct Code {
    // Passes the target of each direct call or long jump in `code`, which is loaded at `address`.
    void (*for_each_branch)(std::string_view code, std::uint64_t address,
                            const std::function<void(std::uint64_t target)>& visit);
    bool (*has_short_jump_to)(std::string_view code, std::uint64_t offset);
    // Whether code or data, which lies at `start`, holds the address of a kernel function.
    bool (*holds_address)(std::string_view memory, std::uint64_t start, std::uint64_t address);
    std::string uprobe_trap;  // takes the place of a probed instruction, or of its first byte
    std::string step_trap;    // follows the copy of an instruction that a kprobe steps through
  };

  // The functions behind interrupts from one CPU to another.
  struct Ipis {
    Strings entries;
    Strings shootdowns;  // have the other CPUs of an address space flush their TLBs
  };

  std::string name;     // as people write it
  std::string uname;    // as `uname -m` does
  std::string debian;   // as Debian does
  std::string triplet;  // of the multiarch library folders
  std::uint16_t elf_machine = 0;
  Boot boot;
  Machine machine;
  Calls calls;
  Code code;
  Ipis ipis;
  std::string context_switch;  // a function that each one calls
};

const Architecture& x86_64_architecture();
const Architecture& arm64_architecture();
std::span<const Architecture* const> architectures();
// That of this program. A guest or a remote machine may have another.
const Architecture& native_architecture();
// By any of its names. Both give null for one that we do not know.
const Architecture* find_architecture(std::string_view name);
const Architecture* architecture_of_elf(std::uint16_t machine);
// The one besides `own` whose folder of libraries or prefix of system calls the text has; else null.
const Architecture* other_architecture_in(std::string_view text, const Architecture& own);
// "x86-64 or arm64"
std::string architecture_names();

}  // namespace tracegate
