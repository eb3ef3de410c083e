#pragma once

#include <mutex>

#include "run/probe_kernel.h"

namespace tracegate {

// Plans the tracers of the type `probe` for one kernel. Any thread may use it.
class ProbeTracers {
 public:
  ProbeTracers(const OpenKernel& kernel, const RunSettings& settings) : open_(kernel), settings_(settings) {}

  // Sets TracerSpec::probe in the tracer or its layers. Throws an Error.
  void plan(TracerSpec& tracer, const fs::path& folder);

 private:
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
