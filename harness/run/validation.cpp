#include "run/validation.h"

#include <atomic>
#include <deque>

#include "run/examination.h"
#include "run/jobs.h"
#include "run/stimuli.h"
#include "sys/machine.h"
#include "sys/mailbox.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

std::vector<const KernelFacts*> others_than(const ProbeKernel& one, const std::deque<ProbeKernel>& kernels) {
  std::vector<const KernelFacts*> others;
  for (const ProbeKernel& kernel : kernels) {
    if (&kernel != &one && !kernel.problem()) others.push_back(&kernel.facts());
  }
  return others;
}

}  // namespace

Validation validate_probes(const ValidationMatrix& matrix, const RunSettings& settings,
                           const ProbeProgress& progress) {
  Bundle agent = common_bundle(matrix.kernels, matrix.carried);
  agent.add_program_as(helper_program("tracegate-stimulus"),
                       fs::path(mailbox::folder) / "tracegate-stimulus");
  const Stimuli stimuli(matrix, agent);
  const std::vector<OpenKernel> open = open_kernels(matrix.kernels, settings);
  std::deque<ProbeKernel> kernels;
  for (const OpenKernel& kernel : open) kernels.emplace_back(kernel, agent, settings);
  run_jobs(kernels.size(), settings.jobs, [&](std::size_t index) { kernels[index].prepare(); });

  Validation validation{.stimulus = matrix.stimulus};
  for (const Probe& probe : matrix.probes) {
    for (const KernelChoice& kernel : matrix.kernels) {
      validation.probes.push_back({.name = probe.name,
                                   .source = probe.source->path,
                                   .kernel = kernel.spec.label,
                                   .finding = {.message = "the run was interrupted before this probe"}});
    }
  }
  std::atomic<std::size_t> done = 0;
  const auto examine = [&](std::size_t index) {
    const std::size_t probe = index / kernels.size();
    ProbeKernel& kernel = kernels[index % kernels.size()];
    progress(validation.probes[index], done, validation.probes.size());
    Examination(matrix.probes[probe], stimuli.of(probe), kernel, others_than(kernel, kernels))
        .run(validation.probes[index]);
    ++done;
  };
  try {
    // The first jobs measure the stimulus alone, beside the first trials and not after them.
    run_jobs(kernels.size() + validation.probes.size(), settings.jobs, [&](std::size_t job) {
      if (job >= kernels.size()) return examine(job - kernels.size());
      if (kernels[job].is_guest() && !kernels[job].problem()) kernels[job].untraced_costs({}, stimuli.of(0));
    });
  } catch (const Interrupted&) {
    settings.notify("interrupted; the result holds the probes that were finished");
  }
  for (const ProbeKernel& kernel : kernels) {
    const KernelChoice& choice = kernel.choice();
    validation.kernels.push_back(
        {choice.spec.label, choice.spec.text, choice.clock, false, kernel.environment()});
  }
  return validation;
}

}  // namespace tracegate
