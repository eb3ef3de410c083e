#pragma once

#include <mutex>

#include "run/probe_kernel.h"

namespace tracegate {

// One kernel of a matrix. Some tracers need work for each kernel before they can be measured: a `probe` is
// planned against it, and an outside tool's module is built for it. Any thread may use it.
class CellKernel {
 public:
  CellKernel(const OpenKernel& kernel, const RunSettings& settings) : open_(kernel), settings_(settings) {}

  // Every failure comes back as the reply's outcome.
  Reply measure(Request request, const Bundle& files);

 private:
  // Sets TracerSpec::probe in the tracer or its layers. Throws an Error.
  void plan(TracerSpec& tracer, const fs::path& folder);
  ProbeKernel& kernel();
  const KernelFacts& facts();
  fs::path readable(const fs::path& file, const fs::path& folder);

  const OpenKernel& open_;
  const RunSettings& settings_;
  std::mutex mutex_;
  Bundle agent_;
  std::optional<ProbeKernel> kernel_;
  std::optional<TempFolder> copies_;
};

}  // namespace tracegate
