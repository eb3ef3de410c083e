#pragma once

#include <string>
#include <vector>

#include "kernel/spec.h"

namespace tracegate {

// The kernels that one --kernel names: one for each line of a fleet, which is written @FILE, and else just
// one. Throws an InputError, which shows every bad line of a fleet.
std::vector<KernelSpec> parse_kernel_specs(const std::string& argument);

}  // namespace tracegate
