#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/validation.h"
#include "probe/probe.h"
#include "run/kernels.h"

namespace tracegate {

struct ValidationMatrix {
  std::vector<KernelChoice> kernels;
  std::vector<Probe> probes;
  std::string stimulus;  // for the probes that have none of their own; empty: the built-in one
  Strings carried;
};

using ProbeProgress = std::function<void(const ProbeReport& starting, std::size_t done, std::size_t total)>;

// Tries every probe on every kernel, each trial in a guest of its own. The verdict is not yet set.
Validation validate_probes(const ValidationMatrix& matrix, const RunSettings& settings,
                           const ProbeProgress& progress);

}  // namespace tracegate
