#pragma once

#include <vector>

#include "probe/diagnose/evidence.h"

namespace tracegate {

struct Losses {
  std::uint64_t lost = 0;
  std::uint64_t overwritten = 0;  // records that are hits too, though they were not there to be counted
  bool are_unknown = false;       // none was reported, by a kernel that does not report all
  std::vector<Diagnosis> diagnoses;
};

// Those in which an overrun is a loss, and not meant to happen.
Strings lossy_buffers(const Phase& phase);

// Buffer overruns, dropped histogram entries and missed probes, each with the setting that cures it.
Losses find_losses(const std::vector<Tally>& tallies, const Trial& trial);

}  // namespace tracegate
