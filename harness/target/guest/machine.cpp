#include "target/guest/machine.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.h"
#include "sys/machine.h"

namespace tracegate {

std::string cpu_model(Acceleration acceleration) {
  return acceleration == Acceleration::kvm ? "host" : architecture().machine.emulated_cpu;
}

Strings machine_arguments(Acceleration acceleration, unsigned cpus) {
  // A run repeats exactly only with both the seed and the date pinned.
  constexpr const char* counting = "-icount shift=0,sleep=off -seed 1 -rtc base=2026-01-01T00:00:00,clock=vm";
  return split(fmt::format(
      "-nodefaults -no-user-config -no-reboot -display none -machine {} -smp {} -m 1024 -cpu {} -accel {} {}",
      architecture().machine.qemu_machine, cpus, cpu_model(acceleration),
      acceleration == Acceleration::kvm ? "kvm" : "tcg",
      acceleration == Acceleration::counting ? counting : ""));
}

std::string kernel_command_line(Acceleration acceleration, const std::string& extra) {
  const Architecture::Machine& machine = architecture().machine;
  return fmt::format("console={} quiet panic=-1 oops=panic nokaslr norandmaps cryptomgr.notests {}{}{}",
                     machine.console, machine.kernel_parameters(acceleration), extra.empty() ? "" : " ",
                     extra);
}

std::string kvm_obstacle() {
  if (const char* const choice = std::getenv("TRACEGATE_KVM"); choice && std::string_view(choice) == "0") {
    return "TRACEGATE_KVM is 0";
  }
  // /dev/kvm can exist where a guest would only hang.
  const Strings flags = split(cpu_info("flags"));
  const Strings& needed = architecture().machine.kvm_flags;
  if (std::ranges::find_first_of(needed, flags) == needed.end())
    return "the CPU shows neither " + join(needed, " nor ");
  if (access("/dev/kvm", R_OK | W_OK) != 0) return "/dev/kvm: " + errno_text(errno);
  return "";
}

}  // namespace tracegate
