#pragma once

// Reads the records of the QEMU plugin. These functions throw if they make no sense.

#include <span>
#include <string_view>

#include "model/profile.h"
#include "target/guest/code_names.h"

namespace tracegate {

// Of each round, the instructions in user space.
std::vector<double> user_instructions(std::string_view records, std::span<const Windows> rounds);

struct CountedRounds {
  Profile profile;        // of their mean
  Strings functions_run;  // sorted; in any window, also those of the harness
  // Of each round: all that ran in or under a function that runs in every round, and never in the control.
  // That is far steadier than the difference of two costs. Empty without `control_functions`.
  std::vector<double> tracer_cost;
};

CountedRounds count_rounds(std::string_view records, std::span<const Windows> rounds, const GuestCode& code,
                           const Strings& control_functions = {});

}  // namespace tracegate
