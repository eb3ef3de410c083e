#include "arch/architecture.h"

#include <elf.h>

#include <cstring>

namespace tracegate {
namespace arm64 {
namespace {

template <typename Number>
Number number_at(std::string_view bytes, std::size_t offset) {
  Number number = 0;
  if (offset + sizeof number <= bytes.size()) std::memcpy(&number, &bytes[offset], sizeof number);
  return number;
}

// The header does not say which release it is.
std::optional<BootHeader> image_header(std::string_view start) {
  constexpr std::size_t magic_offset = 0x38;
  if (start.size() < magic_offset + 8 || start.substr(magic_offset, 4) != "ARMd") return std::nullopt;
  return BootHeader{};
}

std::string_view whole_image(std::string_view image) {
  return image;
}

// `bits` bits from `first` on, as a signed number.
std::int64_t signed_field(std::uint32_t word, unsigned first, unsigned bits) {
  return static_cast<std::int64_t>(std::uint64_t{word} << (64 - first - bits)) >> (64 - bits);
}

// b and bl.
void for_each_branch(std::string_view code, std::uint64_t address,
                     const std::function<void(std::uint64_t target)>& visit) {
  for (std::uint64_t at = 0; at + 4 <= code.size(); at += 4) {
    const auto word = number_at<std::uint32_t>(code, at);
    if ((word & 0x7c00'0000) == 0x1400'0000) visit(address + at + 4 * signed_field(word, 0, 26));
  }
}

// b.cond and cbz reach 1 MiB, but the linker leaves them only within one object file.
bool has_short_jump_to(std::string_view code, std::uint64_t offset) {
  constexpr std::uint64_t reach = 64 << 10;
  for (std::uint64_t at = std::max(offset, reach) - reach; at < offset + reach; at += 4) {
    const auto word = number_at<std::uint32_t>(code, at);
    const bool is_jump = (word & 0xff00'0010) == 0x5400'0000 || (word & 0x7e00'0000) == 0x3400'0000;
    if (is_jump && at + 4 * signed_field(word, 5, 19) == offset) return true;
  }
  return false;
}

// Code forms an address from its page, by adrp, and the rest, by an add that may come much later.
bool holds_address(std::string_view memory, std::uint64_t start, std::uint64_t address) {
  if (contains(memory, std::string_view(reinterpret_cast<const char*>(&address), sizeof address)))
    return true;
  constexpr std::uint64_t farthest_add = 512;
  const auto wanted_add = static_cast<std::uint32_t>(0x9100'0000 | (address & 0xfff) << 10);
  for (std::uint64_t at = 0; at + 4 <= memory.size(); at += 4) {
    const auto word = number_at<std::uint32_t>(memory, at);
    const std::int64_t distance = signed_field(word, 5, 19) * 4 + (word >> 29 & 3);
    if ((word & 0x9f00'0000) == 0x1000'0000 && start + at + distance == address) return true;
    if ((word & 0x9f00'0000) != 0x9000'0000 || ((start + at) >> 12) + distance != address >> 12) continue;
    for (std::uint64_t next = at + 4; next < at + farthest_add; next += 4) {
      if ((number_at<std::uint32_t>(memory, next) & 0xffff'fc00) == wanted_add) return true;
    }
  }
  return false;
}

Strings first_registers(unsigned count) {
  Strings names;
  for (unsigned number = 0; number < count; ++number) names.push_back("x" + std::to_string(number));
  return names;
}

Strings saved_registers() {
  Strings names = first_registers(31);
  append(names, {"sp", "pc", "pstate", "orig_x0", "syscallno"});
  return names;
}

}  // namespace
}  // namespace arm64

const Architecture& arm64_architecture() {
  using namespace std::string_literals;
  static const Architecture described{
      .name = "arm64",
      .uname = "aarch64",
      .debian = "arm64",
      .triplet = "aarch64-linux-gnu",
      .elf_machine = EM_AARCH64,
      .boot = {.format = "Image",
               .tree_folder = "arch/arm64",
               .image_folder = "arch/arm64/boot",
               .make_arch = "arm64",
               .header = arm64::image_header,
               .payload = arm64::whole_image},
      .machine = {.qemu_program = "qemu-system-aarch64",
                  .qemu_package = "qemu-system-arm",
                  .qemu_machine = "virt,gic-version=3",
                  // The counter then moves by one for each instruction. x86-64 guests have no PMU either.
                  .emulated_cpu = "neoverse-n1,cntfrq=1000000000,pmu=off",
                  .console = "ttyAMA0",
                  .cpu_identity = {"CPU implementer", "CPU part", "CPU variant", "CPU revision"},
                  .cpu_features = "Features",
                  .profile = "arm-neoverse-n1",
                  .cycles_per_gauge_step = 3,
                  .kernel_parameters = [](Acceleration) { return std::string(); },
                  .hangs_starting_cpus = [](const std::string&) { return false; },
                  .blames_emulator = [](std::string_view) { return false; }},
      .calls = {.saved = arm64::saved_registers(),
                .arguments = arm64::first_registers(8),
                .syscall_arguments = arm64::first_registers(6),
                .go_arguments = arm64::first_registers(16),
                .result = "x0",
                .special = {"x29", "x30", "lr", "sp", "pc", "pstate"},
                .syscall_context = {"x8", "sp", "pc", "pstate", "orig_x0", "syscallno"},
                .syscall_prefix = "__arm64_sys_",
                .compat_syscall_prefix = "__arm64_compat_sys_",
                .bpf_target = "__TARGET_ARCH_arm64",
                .register_records = {{"user_pt_regs", "pstate"}, {"pt_regs", "pstate"}}},
      .code = {arm64::for_each_branch, arm64::has_short_jump_to, arm64::holds_address, "\xa0\x00\x20\xd4"s,
               "\xc0\x00\x20\xd4"s},
      // TLBs are flushed by broadcast, with no interrupt.
      .ipis = {.entries = {"ipi_handler"}},
      .context_switch = "cpu_switch_to"};
  return described;
}

}  // namespace tracegate
