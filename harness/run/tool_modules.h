#pragma once

#include "run/kernels.h"

namespace tracegate {

// Asks for a measurement, once the kernel modules that its tracers need are built. Every failure comes back
// as the reply's outcome.
Reply ask_with_modules(const OpenKernel& kernel, const Request& request, const Bundle& files,
                       const RunSettings& settings);

}  // namespace tracegate
