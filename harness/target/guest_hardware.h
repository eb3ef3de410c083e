#pragma once

#include <string>

#include "base/text.h"

namespace tracegate {

// All that is specific to x86-64 guests.

enum class Acceleration {
  counting,  // emulation with -icount: one instruction is one guest nanosecond
  emulation,
  kvm,
};

inline constexpr const char* qemu_program = "qemu-system-x86_64";
inline constexpr const char* qemu_package = "qemu-system-x86";

// The machine, without kernel, console, monitor or mailbox.
Strings machine_arguments(Acceleration acceleration, unsigned cpus = 1);
std::string cpu_model(Acceleration acceleration);
std::string kernel_command_line(Acceleration acceleration, const std::string& extra);

// Why KVM is not worth trying here, or "" if it is. Only a boot proves that it works.
std::string kvm_obstacle();

}  // namespace tracegate
