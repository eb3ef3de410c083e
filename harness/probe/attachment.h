#pragma once

// A probe file as the tracer of a scenario. `file` is relative to the scenario's `folder`, and a fault in it
// is an InputError.

#include <functional>

#include "probe/plan/kernel_facts.h"

namespace tracegate {

// The files that it needs besides itself.
Strings probe_files(const std::string& file, const fs::path& folder);

// The functions are called only for a `perf probe`, which names a place that has to be looked up.
struct ProbedMachine {
  bool is_guest = false;
  std::function<const KernelFacts&()> facts;
  // A file here that has the contents of that machine's: itself, or a copy.
  std::function<fs::path(const fs::path&)> readable;
};

// Throws an Error if it cannot stay attached.
ProbeAttachment plan_attachment(const std::string& file, const fs::path& folder,
                                const ProbedMachine& machine);

}  // namespace tracegate
