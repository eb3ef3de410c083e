#pragma once

#include <vector>

#include "base/text.h"
#include "model/result.h"

namespace tracegate {

// "config: PREEMPT is y, was not set; HZ is 1000, was 250", with the first dozen and a count of the rest.
// What Kconfig derives from the toolchain is left out, and a new compiler is told once.
Strings config_differences(const KernelConfig& now, const KernelConfig& before);

// The same for a kernel of the result, against each config that the baselines of its cells had.
Strings config_notes(const Result& result, const KernelRun& kernel, const std::vector<Baseline>& baselines,
                     const KernelConfigs& configs);

}  // namespace tracegate
