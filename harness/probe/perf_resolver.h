#pragma once

#include <vector>

#include "probe/kernel_facts.h"
#include "probe/probe.h"

namespace tracegate {

// The writes that `perf probe` would make on this kernel. Names are resolved by BTF and symbol tables; lines
// and local variables need DWARF, and are left to perf itself. Throws ProbeRejected.
std::vector<Action> resolve_perf_spec(const PerfSpec& spec, const fs::path& folder, const KernelView& kernel);

// The file offsets at which a uprobe sees the function called; empty if the file has none of that name.
std::vector<std::uint64_t> function_offsets(const fs::path& binary, const std::string& pattern);

}  // namespace tracegate
