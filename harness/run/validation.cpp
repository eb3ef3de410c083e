#include "run/validation.h"

#include <fmt/core.h>

#include <atomic>
#include <deque>

#include "base/programs.h"
#include "probe/member_path.h"
#include "run/jobs.h"
#include "run/probe_kernel.h"
#include "sys/machine.h"
#include "sys/mailbox.h"
#include "sys/tracefs.h"
#include "sys/waiting.h"
#include "validate/probe_report.h"
#include "validate/silence.h"

namespace tracegate {
namespace {

// A guest has no disk. With this module, the built-in stimulus makes one.
constexpr const char* block_driver = "loop";

// Plain words run without a shell, whose own start would be hits.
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

// Probes that have the same stimulus share the measurement of its own cost.
class Stimuli {
 public:
  Stimuli(const ValidationMatrix& matrix, const Bundle& agent) {
    for (const Probe& probe : matrix.probes) {
      const bool is_own = !probe.expect.stimulus.empty();
      const std::string& line = is_own ? probe.expect.stimulus : matrix.stimulus;
      const fs::path folder = is_own ? probe.folder : fs::current_path();
      const auto [entry, is_new] =
          distinct_.try_emplace({line, folder}, Stimulus{command_of(line, folder), folder, agent});
      Stimulus& stimulus = entry->second;
      by_probe_.push_back(&stimulus);
      if (!needs_carrying(matrix.kernels)) continue;
      if (is_new && !stimulus.command.empty()) stimulus.files.carry_command(stimulus.command, folder);
      for (const std::string& file : probe.expect.files) stimulus.files.carry(probe.folder / file);
    }
  }

  const Stimulus& of(std::size_t probe) const { return *by_probe_.at(probe); }

 private:
  std::map<std::pair<std::string, fs::path>, Stimulus> distinct_;
  std::vector<const Stimulus*> by_probe_;
};

// One probe on one kernel.
class Examination {
 public:
  Examination(const Probe& probe, const Stimulus& stimulus, ProbeKernel& kernel,
              std::vector<const KernelFacts*> others)
      : probe_(probe),
        stimulus_(stimulus),
        kernel_(kernel),
        others_(std::move(others)),
        // In a guest a fixed name keeps the figures repeatable.
        own_name_(kernel.is_guest() ? "tracegate" : own_tracing_name()) {}

  std::vector<Diagnosis> run(ProbeReport& report) {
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

 private:
  Tried attempt(const KernelView& view, const Strings& modules, std::optional<Witnesses> witnesses) {
    Tried tried{plan_trial(probe_, view, {own_name_, !kernel_.is_guest(), std::move(witnesses)})};
    tried.outcome = kernel_.run(tried.plan.request, modules, stimulus_, files_of(probe_));
    return tried;
  }

  std::vector<Diagnosis> examine(const Strings& modules, ProbeReport& report) {
    const KernelView view = kernel_.view_with(modules);
    const Circumstances circumstances{probe_, view, others_, !stimulus_.command.empty(), kernel_.is_guest()};
    const Tried tried = attempt(view, modules, std::nullopt);
    const std::vector<Tally> tallies = tally_hits(probe_, tried);
    ProbeReport read = report;
    read.modules = modules;
    std::vector<Diagnosis> found = read_trial(tried, tallies, circumstances, read);

    // A probe that lost all its hits did fire.
    if (tried.outcome.refusals.empty() && read.lost == 0 && probe_.expect.hits_per_op != 0.0) {
      const SilenceInquiry inquiry(tallies, tried, circumstances,
                                   [&]() -> const CallGraph& { return kernel_.call_graph(); });
      std::optional<Tried> witnessed;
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
      const std::vector<Diagnosis> silences = inquiry.conclude(witnessed ? &*witnessed : nullptr, own_name_);
      found.insert(found.end(), silences.begin(), silences.end());
    }

    const Clock clock = kernel_.choice().clock;
    // Only a recipe's last phase is priced. A lost hit is cheap, and would make the others look so.
    std::vector<Tally> priced = tallies;
    std::erase_if(priced, [&](const Tally& tally) { return tally.phase + 1 < tried.plan.phases.size(); });
    if (const std::uint64_t hits = total_hits(priced); hits > 0 && read.lost == 0) {
      read.cost_per_hit =
          price_of_a_hit(tried.outcome.costs, kernel_.untraced_costs(modules, stimulus_), hits, clock);
    }
    if (const auto over = check_budget(read, probe_.expect, clock)) found.push_back(*over);
    report = read;
    return found;
  }

  const Probe& probe_;
  const Stimulus& stimulus_;
  ProbeKernel& kernel_;
  std::vector<const KernelFacts*> others_;
  std::string own_name_;
};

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
    ProbeReport& report = validation.probes[index];
    progress(report, done, validation.probes.size());
    Examination examination(matrix.probes[probe], stimuli.of(probe), kernel, others_than(kernel, kernels));
    conclude(matrix.probes[probe], examination.run(report), kernel.environment().release, report);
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
