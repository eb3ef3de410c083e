#include "arch/architecture.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

namespace tracegate {
namespace {

// Offsets in the setup header of the x86 boot protocol.
constexpr std::size_t setup_sectors_offset = 0x1f1;
constexpr std::size_t payload_paragraphs_offset = 0x1f4;
constexpr std::size_t magic_offset = 0x202;
constexpr std::size_t version_pointer_offset = 0x20e;
constexpr std::size_t header_end = 0x238;
constexpr std::size_t compressed_start_offset = 0x248;
constexpr std::size_t compressed_size_offset = 0x24c;

std::size_t little_endian(std::string_view bytes) {
  std::size_t value = 0;
  for (std::size_t i = bytes.size(); i > 0; --i)
    value = value << 8 | static_cast<unsigned char>(bytes[i - 1]);
  return value;
}

std::size_t setup_size(std::string_view start) {
  return (little_endian(start.substr(setup_sectors_offset, 1)) + 1) * 512;
}

std::optional<BootHeader> bzimage_header(std::string_view start) {
  if (start.size() < header_end || start.substr(magic_offset, 4) != "HdrS") return std::nullopt;
  // The header rounds the size up to 16 bytes.
  BootHeader header{.least_size = setup_size(start) +
                                  little_endian(start.substr(payload_paragraphs_offset, 4)) * 16 - 15};
  const std::size_t pointer = little_endian(start.substr(version_pointer_offset, 2));
  if (pointer == 0 || pointer + 0x200 >= start.size()) return header;
  const std::string_view version = start.substr(pointer + 0x200, 64);
  header.release = version.substr(0, version.find_first_of(std::string_view(" \0", 2)));
  return header;
}

std::string_view bzimage_payload(std::string_view image) {
  if (image.size() < compressed_size_offset + 4) return {};
  const std::size_t start = setup_size(image) + little_endian(image.substr(compressed_start_offset, 4));
  std::string_view payload =
      image.substr(std::min(start, image.size()), little_endian(image.substr(compressed_size_offset, 4)));
  // The build appends the unpacked size, unless gzip's own trailer ends with it.
  if (payload.size() >= 4 && !payload.starts_with("\x1f\x8b")) payload.remove_suffix(4);
  return payload;
}

// Listed feature by feature, since `max` means something else in each QEMU release. The level is x86-64-v3.
// ERMS is left out: with it the kernel copies by `rep movsb`, and every byte would count as an instruction.
constexpr const char* pinned_cpu =
    "qemu64,-svm,+ssse3,+sse4.1,+sse4.2,+popcnt,+abm,+movbe,+aes,+pclmulqdq,+xsave,+xsaveopt,+avx,+avx2,"
    "+fma,+f16c,+bmi1,+bmi2,+adx,+rdrand,+rdtscp,+fsgsbase,+smep,+smap,+arat";

std::string timer_parameters(Acceleration acceleration) {
  std::string parameters = "no_timer_check";
  if (acceleration != Acceleration::kvm) parameters += " tsc=reliable";
  // The kernel's own calibration is slow, and gives slightly different results from build to build.
  if (acceleration == Acceleration::counting) parameters += " lpj=4000000 tsc_early_khz=1000000";
  return parameters;
}

// Before Linux 6.5 the first CPU spins without `pause` while it starts another. Under the periodic tick of
// early boot, QEMU 7.2 then never gives the other its turn.
bool spins_without_pause(const std::string& release) {
  return strverscmp(release.c_str(), "6.5") < 0;
}

// QEMU 7.2 computes the flags of `cmpxchg16b` from stale state. If an interrupt or the other CPU's turn comes
// just then, the bits of a pointer land in EFLAGS, and the direction flag soon crashes the kernel. No CPU
// sets the reserved bits, and Linux runs with neither an I/O privilege level nor a nested task.
bool has_impossible_flags(std::string_view oops) {
  constexpr std::uint64_t impossible = ~std::uint64_t{0x3f'ffff} | 0xf000;
  for (const std::string& line : split(oops, "\r\n")) {
    if (!contains(line, "RSP: 0018:")) continue;
    const Strings words = split(line);
    const auto label = std::ranges::find(words, "EFLAGS:");
    if (words.end() - label >= 2 && (parse_unsigned(label[1], 16).value_or(0) & impossible) != 0) return true;
  }
  return false;
}

// call, jmp and jcc with a 32-bit displacement.
void for_each_branch(std::string_view code, std::uint64_t address,
                     const std::function<void(std::uint64_t target)>& visit) {
  for (std::uint64_t at = 0; at + 5 <= code.size(); ++at) {
    const auto opcode = static_cast<unsigned char>(code[at]);
    if (opcode != 0xe8 && opcode != 0xe9 && !((opcode & 0xf0) == 0x80 && at > 0 && code[at - 1] == 0x0f))
      continue;
    std::int32_t displacement = 0;
    std::memcpy(&displacement, &code[at + 1], sizeof displacement);
    visit(address + at + 5 + displacement);
  }
}

bool has_short_jump_to(std::string_view code, std::uint64_t offset) {
  for (std::uint64_t at = std::max<std::uint64_t>(offset, 130) - 130;
       at < offset + 128 && at + 1 < code.size(); ++at) {
    const auto opcode = static_cast<unsigned char>(code[at]);
    if ((opcode == 0xeb || (opcode & 0xf0) == 0x70) &&
        at + 2 + static_cast<std::int8_t>(code[at + 1]) == offset)
      return true;
  }
  return false;
}

// The low half is the same four bytes in a pointer and in a sign-extended immediate.
bool holds_address(std::string_view memory, std::uint64_t /*start*/, std::uint64_t address) {
  return contains(memory, std::string_view(reinterpret_cast<const char*>(&address), 4));
}

}  // namespace

const Architecture& x86_64_architecture() {
  static const Architecture x86{
      .name = "x86-64",
      .uname = "x86_64",
      .debian = "amd64",
      .triplet = "x86_64-linux-gnu",
      .elf_machine = EM_X86_64,
      .boot = {.format = "bzImage",
               .tree_folder = "arch/x86",
               .image_folder = "arch/x86/boot",
               .make_arch = "x86_64",
               .header = bzimage_header,
               .payload = bzimage_payload,
               .entry_note_owner = "Xen",
               .entry_note_type = 18,
               .entry_option = "CONFIG_PVH"},
      .machine = {.qemu_program = "qemu-system-x86_64",
                  .qemu_package = "qemu-system-x86",
                  .qemu_machine = "pc",
                  .emulated_cpu = pinned_cpu,
                  .cpu_check = ",enforce",
                  .console = "ttyS0",
                  .kvm_flags = {"vmx", "svm"},
                  .cpu_identity = {"vendor_id", "cpu family", "model", "stepping"},
                  .cpu_features = "flags",
                  .profile = "intel-skylake",
                  .boots_in_lockdown = true,
                  .cycles_per_gauge_step = 5,  // imul 3, shr 1, xor 1
                  .kernel_parameters = timer_parameters,
                  .hangs_starting_cpus = spins_without_pause,
                  .blames_emulator = has_impossible_flags},
      .calls = {.saved = {"r15", "r14", "r13", "r12", "bp",      "bx", "r11", "r10",   "r9", "r8", "ax",
                          "cx",  "dx",  "si",  "di",  "orig_ax", "ip", "cs",  "flags", "sp", "ss"},
                .arguments = {"di", "si", "dx", "cx", "r8", "r9"},
                .syscall_arguments = {"di", "si", "dx", "r10", "r8", "r9"},
                .go_arguments = {"ax", "bx", "cx", "di", "si", "r8", "r9", "r10", "r11"},
                .result = "ax",
                .special = {"ip", "sp", "bp", "flags", "cs", "ss", "orig_ax"},
                .syscall_context = {"orig_ax", "ax", "ip", "sp", "flags"},
                .syscall_prefix = "__x64_sys_",
                .compat_syscall_prefix = "__ia32_sys_",
                .bpf_target = "__TARGET_ARCH_x86",
                .register_records = {{"pt_regs", "di"}, {"pt_regs", "rdi"}}},
      .code = {for_each_branch, has_short_jump_to, holds_address, "\xcc", "\xcc"},
      .ipis = {.entries = {"asm_sysvec_call_function", "asm_sysvec_call_function_single",
                           "asm_sysvec_reschedule_ipi"},
               .shootdowns = {"native_flush_tlb_multi", "native_flush_tlb_others"}},
      .context_switch = "__switch_to_asm"};
  return x86;
}

}  // namespace tracegate
