#pragma once

#include <vector>

#include "base/text.h"
#include "model/result.h"

namespace tracegate {

// Each function returns phrases such as "tracer.function is vfs_write, was vfs_read".

// Any of these makes the baseline stale.
Strings setup_differences(const Setup& now, const Setup& before);
Strings method_differences(const Environment& now, const Environment& before);

// These are what is under test, or may explain a change. They are only pointed out.
Strings environment_differences(const Environment& now, const Environment& before);
Strings content_differences(const Contents& now, const Contents& before);

// "config: PREEMPT is y, was not set; HZ is 1000, was 250", with the first dozen and a count of the rest.
// What Kconfig derives from the toolchain is left out, and a new compiler is told once.
Strings config_differences(const KernelConfig& now, const KernelConfig& before);

// The same for a kernel of the result, against each config that the baselines of its cells had.
Strings config_notes(const Result& result, const KernelRun& kernel, const std::vector<Baseline>& baselines,
                     const KernelConfigs& configs);

// The cells of this kernel's baselines that the result lacks: "scenario fork", "tracer ebpf", "cell read/a".
Strings not_run(const Result& result, const KernelRun& kernel, const std::vector<Baseline>& baselines);

}  // namespace tracegate
