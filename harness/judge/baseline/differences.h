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

// Between two releases hundreds of options differ. These pick those that are named like one of the functions,
// and those that change how all code is compiled or run, with the compiler. As in "LRU_GEN on".
Strings options_named_like(const Strings& functions, const KernelConfig& now, const KernelConfig& before);
Strings pervasive_changes(const KernelConfig& now, const KernelConfig& before);

}  // namespace tracegate
