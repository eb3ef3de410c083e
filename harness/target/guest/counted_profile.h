#pragma once

// From the QEMU plugin's counts by call stack to a profile.

#include "model/profile.h"
#include "target/guest/counted_events.h"

namespace tracegate {

struct CountedRounds {
  Profile profile;        // of their mean
  Strings functions_run;  // sorted; in any window, also those of the harness
  // Of each round: all that ran in or under a function that runs in every round, and never in the control.
  // That is far steadier than the difference of two costs. Both are empty without `control_functions`.
  std::vector<double> tracer_cost;
  std::vector<BlockRuns> tracers_runs;
};

// `names` has each block's function.
Costs count_calls(const PluginRecords& records, const Windows& round, const Strings& names,
                  std::string_view kernel_symbols);
CountedRounds count_rounds(const PluginRecords& records, std::span<const Windows> rounds,
                           const Strings& names, const Strings& control_functions = {});

}  // namespace tracegate
