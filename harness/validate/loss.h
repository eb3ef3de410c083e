#pragma once

#include <vector>

#include "validate/evidence.h"

namespace tracegate {

struct Losses {
  std::uint64_t lost = 0;
  std::uint64_t overwritten = 0;  // records that are hits too, though they were not there to be counted
  bool are_unknown = false;       // none was reported, by a kernel that does not report all
  std::vector<Diagnosis> diagnoses;
};

// Buffer overruns, dropped histogram entries and missed probes, each with the setting that cures it.
Losses find_losses(const std::vector<Tally>& tallies, const Tried& tried);

}  // namespace tracegate
