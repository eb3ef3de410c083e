#include "target/guest_hardware.h"

#include <unistd.h>

#include <cstdlib>

#include "base/error.h"
#include "sys/machine.h"

namespace tracegate {

// Listed feature by feature, since `max` means something else in each QEMU release. The level is x86-64-v3.
// ERMS is left out: with it the kernel copies by `rep movsb`, and every byte would count as an instruction.
std::string cpu_model(Acceleration acceleration) {
  if (acceleration == Acceleration::kvm) return "host";
  return "qemu64,-svm,+ssse3,+sse4.1,+sse4.2,+popcnt,+abm,+movbe,+aes,+pclmulqdq,+xsave,+xsaveopt,+avx,+avx2,"
         "+fma,+f16c,+bmi1,+bmi2,+adx,+rdrand,+rdtscp,+fsgsbase,+smep,+smap,+arat";
}

Strings machine_arguments(Acceleration acceleration, unsigned cpus) {
  Strings arguments = split("-nodefaults -no-user-config -no-reboot -display none -machine pc -smp " +
                            std::to_string(cpus) + " -m 1024");
  arguments.insert(arguments.end(), {"-cpu", cpu_model(acceleration)});
  arguments.insert(arguments.end(), {"-accel", acceleration == Acceleration::kvm ? "kvm" : "tcg"});
  if (acceleration == Acceleration::counting) {
    // A run repeats exactly only with both the seed and the date pinned.
    const Strings counting =
        split("-icount shift=0,sleep=off -seed 1 -rtc base=2026-01-01T00:00:00,clock=vm");
    arguments.insert(arguments.end(), counting.begin(), counting.end());
  }
  return arguments;
}

std::string kernel_command_line(Acceleration acceleration, const std::string& extra) {
  std::string line =
      "console=ttyS0 quiet panic=-1 oops=panic nokaslr norandmaps cryptomgr.notests no_timer_check";
  if (acceleration != Acceleration::kvm) line += " tsc=reliable";
  // The kernel's own calibration is slow, and gives slightly different results from build to build.
  if (acceleration == Acceleration::counting) line += " lpj=4000000 tsc_early_khz=1000000";
  return extra.empty() ? line : line + " " + extra;
}

std::string kvm_obstacle() {
  if (const char* const choice = std::getenv("TRACEGATE_KVM"); choice && std::string_view(choice) == "0") {
    return "TRACEGATE_KVM is 0";
  }
  // /dev/kvm can exist where a guest would only hang.
  const Strings flags = split(cpu_info("flags"));
  if (!is_one_of("vmx", flags) && !is_one_of("svm", flags)) return "the CPU shows neither vmx nor svm";
  if (access("/dev/kvm", R_OK | W_OK) != 0) return "/dev/kvm: " + errno_text(errno);
  return "";
}

}  // namespace tracegate
