#pragma once

#include <string>

#include "arch/architecture.h"

namespace tracegate {

// QEMU's arguments for the machine, without kernel, console, monitor or mailbox.
Strings machine_arguments(Acceleration acceleration, unsigned cpus = 1);
std::string cpu_model(Acceleration acceleration);
std::string kernel_command_line(Acceleration acceleration, const std::string& extra);

// Why KVM is not worth trying here, or "" if it is. Only a boot proves that it works.
std::string kvm_obstacle();

}  // namespace tracegate
