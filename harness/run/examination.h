#pragma once

#include "probe/diagnose/evidence.h"
#include "run/probe_kernel.h"

namespace tracegate {

// One probe on one kernel: the trials that it takes, and what they show.
class Examination {
 public:
  Examination(const Probe& probe, const Stimulus& stimulus, ProbeKernel& kernel,
              std::vector<const KernelFacts*> others);

  void run(ProbeReport& report);

 private:
  TrialPlan plan(const KernelView& view, std::optional<Witnesses> witnesses) const;
  Trial attempt(const KernelView& view, const Strings& modules, std::optional<Witnesses> witnesses);
  std::vector<Diagnosis> diagnose(ProbeReport& report);
  std::vector<Diagnosis> examine(const Strings& modules, ProbeReport& report);

  const Probe& probe_;
  const Stimulus& stimulus_;
  ProbeKernel& kernel_;
  std::vector<const KernelFacts*> others_;
  std::string own_name_;
};

}  // namespace tracegate
