#pragma once

#include <vector>

#include "probe/plan/kernel_facts.h"
#include "probe/probe.h"

namespace tracegate {

// The writes that `perf probe` would make on this kernel. Names are resolved by BTF and symbol tables; lines
// and local variables need DWARF, and are left to perf itself. Throws ProbeRejected.
std::vector<Action> resolve_perf_spec(const PerfSpec& spec, const fs::path& folder, const KernelView& kernel);

}  // namespace tracegate
