#pragma once

#include <vector>

#include "arch/architecture.h"
#include "cache/cache.h"

namespace tracegate {

struct BuildRequest {
  fs::path source;
  fs::path folder;                  // empty: one in the cache, which belongs to this source
  std::vector<fs::path> fragments;  // applied in order, after our own
  bool btf = true;
  unsigned jobs = 1;
  const Architecture* architecture = &native_architecture();
};

// Configures and builds a kernel out of tree, and returns its build tree. make's output goes to standard
// error. Throws a KernelNotBuilt if the source does not compile, and an InputError if the request or this
// machine is at fault.
fs::path build_kernel(const BuildRequest& request, const Cache& cache, const Notify& notify);

}  // namespace tracegate
