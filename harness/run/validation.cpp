#include "run/validation.h"

#include <fmt/core.h>

#include <atomic>
#include <deque>

#include "base/programs.h"
#include "probe/diagnose/evidence.h"
#include "probe/diagnose/probe_report.h"
#include "probe/diagnose/silence.h"
#include "probe/plan/member_path.h"
#include "run/jobs.h"
#include "run/probe_kernel.h"
#include "sys/waiting.h"
#include "tracefs/tracefs.h"

namespace tracegate {
namespace {

// A guest has no disk. With this module, the built-in stimulus makes one.
constexpr const char* block_driver = "loop";

// Plain words run without a shell, since the shell's own startup would hit the probes.
Strings command_of(const std::string& line, const fs::path& folder) {
  if (trim(line).empty()) return {};
  if (line.find_first_of("|&;<>()$`\\\"'*?[#~\n") != std::string::npos) return {"sh", "-c", line};
  Strings words = split(line);
  if (contains(words[0], "=")) return {"sh", "-c", line};
  const auto program = find_program(words[0], folder);
  if (!program && is_one_of(words[0], {"cd", "exit", ":", "read", "wait"})) return {"sh", "-c", line};
  if (!program)
    throw InputError(fmt::format("the stimulus names no program: there is no executable '{}'", words[0]));
  if (const std::string problem = script_problem(*program); !problem.empty()) {
    throw InputError(fmt::format("the stimulus '{}' {}", words[0], problem));
  }
  return words;
}

// The stimulus of each probe. Probes that have the same one share it, and so the measurement of its cost.
// One that cannot be run is an InputError.
std::vector<std::shared_ptr<Stimulus>> stimuli_of(const ValidationMatrix& matrix, const Bundle& agent) {
  std::map<std::pair<std::string, fs::path>, std::shared_ptr<Stimulus>> distinct;
  std::vector<std::shared_ptr<Stimulus>> by_probe;
  const bool carries = needs_carrying(matrix.kernels);
  for (const Probe& probe : matrix.probes) {
    const bool is_own = !probe.expect.stimulus.empty();
    const std::string& line = is_own ? probe.expect.stimulus : matrix.stimulus;
    const fs::path folder = is_own ? probe.folder : fs::current_path();
    std::shared_ptr<Stimulus>& stimulus = distinct[{line, folder}];
    if (!stimulus) {
      stimulus = std::make_shared<Stimulus>(Stimulus{command_of(line, folder), folder, agent});
      if (carries && !stimulus->command.empty()) stimulus->files.carry_command(stimulus->command, folder);
    }
    by_probe.push_back(stimulus);
    if (!carries) continue;
    for (const std::string& file : probe.expect.files) stimulus->files.carry(probe.folder / file);
  }
  return by_probe;
}

// One probe on one kernel: the trials that it takes, and what they show.
class Examination {
 public:
  Examination(const Probe& probe, const Stimulus& stimulus, ProbeKernel& kernel,
              const std::deque<ProbeKernel>& all)
      : probe_(probe), stimulus_(stimulus), kernel_(kernel) {
    for (const ProbeKernel& other : all) {
      if (&other != &kernel && !other.problem()) others_.push_back(&other.facts());
    }
  }

  void run(ProbeReport& report) {
    const std::vector<Diagnosis> found = diagnose(report);
    conclude(probe_, found, kernel_.environment().release, report);
  }

 private:
  std::vector<Diagnosis> diagnose(ProbeReport& report) {
    if (probe_.error) return {{ProbeStatus::error, *probe_.error}};
    if (probe_.rejection) return {{ProbeStatus::rejected, *probe_.rejection}};
    if (const auto& problem = kernel_.problem()) return {{problem->status, {{}, problem->what()}}};
    if (probe_.form == Probe::Form::bpftrace && !find_program("bpftrace", ".")) {
      return {{ProbeStatus::error, {{}, "bpftrace is not installed", {"Debian's package is bpftrace"}}}};
    }
    try {
      return examine(kernel_.modules_for(probe_), report);
    } catch (const ProbeRejected& rejected) {
      return {{ProbeStatus::rejected, rejected.remark}};
    } catch (const ProbeRefused& refused) {
      return {{ProbeStatus::error, refused.remark}};
    } catch (const TrialBroke& broken) {
      return {{broken.status, {{}, broken.what()}}};
    } catch (const std::runtime_error& error) {
      return {{ProbeStatus::error, {{}, error.what()}}};
    }
  }

  Trial attempt(const KernelView& view, const Strings& modules, std::optional<Witnesses> witnesses) {
    Trial trial{plan_trial(probe_, view, {own_name_, !kernel_.is_guest(), std::move(witnesses)})};
    trial.outcome = kernel_.run(trial.plan.request, modules, stimulus_, files_of(probe_));
    return trial;
  }

  std::vector<Diagnosis> examine(const Strings& modules, ProbeReport& report) {
    const KernelView view = kernel_.view_with(modules);
    const Circumstances circumstances{probe_, view, others_, !stimulus_.command.empty(), kernel_.is_guest()};
    const Trial trial = attempt(view, modules, std::nullopt);
    const std::vector<Tally> tallies = tally_hits(probe_, trial);
    ProbeReport read = report;
    read.modules = modules;
    std::vector<Diagnosis> found = read_trial(trial, tallies, circumstances, read);

    // A probe that lost all its hits did fire.
    if (trial.outcome.refusals.empty() && read.lost == 0 && probe_.expect.hits_per_op != 0.0) {
      const SilenceInquiry inquiry(tallies, trial, circumstances,
                                   [&]() -> const CallGraph& { return kernel_.call_graph(); });
      std::optional<Trial> witnessed;
      if (inquiry.is_open()) {
        // The trial that looks for what else fires also tells whether block I/O is all that was missing.
        Strings more = modules;
        if (read.hits == 0 && stimulus_.command.empty() && !is_one_of(block_driver, more) &&
            kernel_.has_module(block_driver)) {
          more.emplace_back(block_driver);
        }
        witnessed = attempt(view, more, inquiry.witnesses());
        if (more != modules && total_hits(tally_hits(probe_, *witnessed)) > 0) return examine(more, report);
      }
      append(found, inquiry.conclude(witnessed ? &*witnessed : nullptr, own_name_));
    }

    const Clock clock = kernel_.choice().clock;
    // Only a recipe's last phase is priced. A lost hit is cheap, and would make the others look so.
    std::vector<Tally> priced = tallies;
    std::erase_if(priced, [&](const Tally& tally) { return tally.phase + 1 < trial.plan.phases.size(); });
    if (const std::uint64_t hits = total_hits(priced); hits > 0 && read.lost == 0) {
      read.cost_per_hit =
          price_of_a_hit(trial.outcome.costs, kernel_.untraced_costs(modules, stimulus_), hits, clock);
    }
    if (const auto over = check_budget(read, probe_.expect, clock)) found.push_back(*over);
    report = read;
    return found;
  }

  const Probe& probe_;
  const Stimulus& stimulus_;
  ProbeKernel& kernel_;
  std::vector<const KernelFacts*> others_;
  // In a guest a fixed name keeps the figures repeatable.
  std::string own_name_ = kernel_.is_guest() ? "tracegate" : own_tracing_name();
};

}  // namespace

Validation validate_probes(const ValidationMatrix& matrix, const RunSettings& settings,
                           const ProbeProgress& progress) {
  Bundle agent = common_bundle(matrix.kernels, matrix.carried);
  agent.add_helper("tracegate-stimulus");
  const auto stimuli = stimuli_of(matrix, agent);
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
    Examination(matrix.probes[probe], *stimuli.at(probe), kernel, kernels).run(validation.probes[index]);
    ++done;
  };
  try {
    // The first jobs measure the stimulus alone, beside the first trials and not after them.
    run_jobs(kernels.size() + validation.probes.size(), settings.jobs, [&](std::size_t job) {
      if (job >= kernels.size()) return examine(job - kernels.size());
      if (kernels[job].is_guest() && !kernels[job].problem()) kernels[job].untraced_costs({}, *stimuli.at(0));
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
