#include "run/validation.h"

#include <atomic>
#include <deque>
#include <future>
#include <set>

#include "probe/batch.h"
#include "run/examination.h"
#include "run/jobs.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

// The stimulus of each probe. Probes that have the same one share it, and so the measurement of its cost.
// One that cannot be run is an InputError.
using Stimuli = std::vector<std::shared_ptr<Stimulus>>;
Stimuli stimuli_of(const ValidationMatrix& matrix, const Bundle& agent, bool carries) {
  std::map<std::pair<std::string, fs::path>, std::shared_ptr<Stimulus>> distinct;
  Stimuli by_probe;
  for (const Probe& probe : matrix.probes) {
    const bool is_own = !probe.expect.stimulus.empty();
    const std::string& line = is_own ? probe.expect.stimulus : matrix.stimulus;
    const fs::path folder = is_own ? probe.folder : fs::current_path();
    std::shared_ptr<Stimulus>& stimulus = distinct[{line, folder}];
    if (!stimulus) {
      stimulus =
          std::make_shared<Stimulus>(Stimulus{words_of_command(line, folder, "stimulus"), folder, agent});
      if (carries && !stimulus->command.empty()) stimulus->files.carry_command(stimulus->command, folder);
    }
    by_probe.push_back(stimulus);
    if (!carries) continue;
    // Only to refuse one of another architecture; each trial carries its own.
    if (!probe.agent.empty()) Bundle(agent).carry_command(probe.agent, probe.folder);
    for (const std::string& file : probe.expect.files) stimulus->files.carry(probe.folder / file);
  }
  return by_probe;
}

// Gives each probe a report for each kernel: from a batch if that shows it to be ok, or else from its own
// trials.
class Validator {
 public:
  Validator(const ValidationMatrix& matrix, const std::vector<Stimuli>& stimuli,
            std::deque<ProbeKernel>& kernels, const ProbeProgress& progress,
            std::vector<ProbeReport>& reports)
      : matrix_(matrix), stimuli_(stimuli), kernels_(kernels), progress_(progress), reports_(reports) {}

  void run(unsigned jobs) {
    has_spare_cpus_ = jobs >= 2 * reports_.size();
    std::vector<std::function<void()>> work;
    std::vector<std::function<void()>> retries;
    // The first jobs measure the stimulus alone, beside the first trials and not after them.
    for (std::size_t place = 0; place < kernels_.size(); ++place) {
      const ProbeKernel& kernel = kernels_[place];
      if (kernel.is_guest() && !kernel.problem() && matrix_.probes[0].form == Probe::Form::tracefs)
        work.emplace_back([this, place] { kernels_[place].untraced({}, *stimuli_[place].at(0)); });
    }
    std::set<std::size_t> batched;
    for (std::size_t kernel = 0; kernel < kernels_.size(); ++kernel) {
      if (kernels_[kernel].problem() || kernels_[kernel].choice().clock != Clock::instructions) continue;
      for (const ProbeBatch& batch : ProbeBatch::form(matrix_.probes, kernels_[kernel].facts())) {
        // The first job to ask runs the batch. A retry waits for its own batch only, so that no CPU idles.
        const std::shared_future<void> together =
            std::async(std::launch::deferred, [this, batch, kernel] { try_together(batch, kernel); });
        work.emplace_back([together] { together.get(); });
        for (const ProbeBatch::Member& member : batch.members()) {
          const std::size_t row = row_of(member.index, kernel);
          batched.insert(row);
          retries.emplace_back([this, together, row] {
            together.get();
            if (reports_[row].status != ProbeStatus::ok) try_alone(row);
          });
        }
      }
    }
    for (std::size_t row = 0; row < reports_.size(); ++row) {
      if (!batched.contains(row)) work.emplace_back([this, row] { try_alone(row); });
    }
    append(work, retries);
    run_jobs(work.size(), jobs, [&](std::size_t index) { work[index](); });
  }

 private:
  std::size_t row_of(std::size_t probe, std::size_t kernel) const { return probe * kernels_.size() + kernel; }

  Examination examination_of(std::size_t row) const {
    const std::size_t probe = row / kernels_.size();
    const std::size_t kernel = row % kernels_.size();
    return {matrix_.probes[probe], *stimuli_[kernel].at(probe), kernels_[kernel], kernels_};
  }

  void try_alone(std::size_t row) {
    progress_(reports_[row], done_, reports_.size());
    examination_of(row).run(reports_[row], has_spare_cpus_);
    ++done_;
  }

  void try_together(const ProbeBatch& batch, std::size_t place) {
    const std::size_t first = batch.members().front().index;
    progress_(reports_[row_of(first, place)], done_, reports_.size());
    ProbeKernel& kernel = kernels_[place];
    const Stimulus& stimulus = *stimuli_[place].at(first);
    try {
      const TrialOutcome outcome = kernel.run(batch.request(), {}, stimulus);
      const auto [recordings, price] =
          batch.read(outcome, kernel.untraced({}, stimulus).costs, kernel.facts());
      for (const auto& [probe, recording] : recordings) {
        const std::size_t row = row_of(probe, place);
        if (examination_of(row).accept(recording, price, reports_[row])) ++done_;
      }
    } catch (const std::runtime_error&) {
      return;  // the probes' own trials will tell which of them is to blame
    }
  }

  const ValidationMatrix& matrix_;
  const std::vector<Stimuli>& stimuli_;  // by kernel
  std::deque<ProbeKernel>& kernels_;
  const ProbeProgress& progress_;
  std::vector<ProbeReport>& reports_;
  std::atomic<std::size_t> done_ = 0;
  bool has_spare_cpus_ = false;
};

}  // namespace

Validation validate_probes(const ValidationMatrix& matrix, const RunSettings& settings,
                           const ProbeProgress& progress) {
  std::vector<OpenKernel> open = fetch_kernels(matrix.kernels, settings);
  std::vector<Bundle> agents;
  std::vector<Stimuli> stimuli;
  for (const OpenKernel& kernel : open) {
    const std::size_t alike =
        std::ranges::find_if(open, [&](const OpenKernel& one) { return one.takes_files_like(kernel); }) -
        open.begin();
    const bool is_first = alike == agents.size();
    agents.push_back(is_first ? kernel.common_bundle(matrix.carried) : agents[alike]);
    if (is_first && kernel.needs_carrying()) agents.back().add_helper("tracegate-stimulus");
    stimuli.push_back(is_first ? stimuli_of(matrix, agents.back(), kernel.needs_carrying()) : stimuli[alike]);
  }
  start_kernels(open, settings);
  std::deque<ProbeKernel> kernels;
  for (std::size_t index = 0; index < open.size(); ++index)
    kernels.emplace_back(open[index], agents[index], settings);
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
  try {
    Validator(matrix, stimuli, kernels, progress, validation.probes).run(settings.jobs);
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
