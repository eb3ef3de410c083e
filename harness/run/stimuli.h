#pragma once

#include "run/probe_kernel.h"
#include "run/validation.h"

namespace tracegate {

// The stimulus of each probe. Probes that have the same one share it, and so the measurement of its cost.
class Stimuli {
 public:
  // One that cannot be run is an InputError.
  Stimuli(const ValidationMatrix& matrix, const Bundle& agent);
  const Stimulus& of(std::size_t probe) const { return *by_probe_.at(probe); }

 private:
  std::map<std::pair<std::string, fs::path>, Stimulus> distinct_;
  std::vector<const Stimulus*> by_probe_;
};

}  // namespace tracegate
