#pragma once

// From how often each block ran to the CPU's events.

#include "arch/architecture.h"
#include "model/cpu_events.h"
#include "target/guest/plugin_records.h"

namespace tracegate {

// The weighted runs of some blocks in one round, by block.
using BlockRuns = std::vector<double>;

BlockRuns runs_by_block(const PluginRecords& records, const Windows& round);

// A block counts in full, even where a fault cut it short.
struct CountedInstructions {
  double all = 0;
  double in_user_space = 0;
};
CountedInstructions count_instructions(const PluginRecords& records, const BlockRuns& runs);

// `names` has each block's function. `tracers_runs` is empty, or has one entry for each round.
CpuEvents count_events(const PluginRecords& records, const Architecture& architecture,
                       std::span<const Windows> rounds, const Strings& names,
                       std::span<const BlockRuns> tracers_runs = {});

}  // namespace tracegate
