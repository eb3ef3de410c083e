#include "run/examination.h"

#include "base/programs.h"
#include "probe/diagnose/names.h"
#include "probe/diagnose/probe_report.h"
#include "probe/diagnose/silence.h"
#include "probe/plan/member_path.h"
#include "tracefs/tracefs.h"

namespace tracegate {
namespace {

// A guest has no disk. With this module, the built-in stimulus makes one.
constexpr const char* block_driver = "loop";

}  // namespace

Examination::Examination(const Probe& probe, const Stimulus& stimulus, ProbeKernel& kernel,
                         const std::deque<ProbeKernel>& all)
    : probe_(probe),
      stimulus_(stimulus),
      kernel_(kernel),
      // In a guest a fixed name keeps the figures repeatable.
      own_name_(kernel.is_guest() ? "tracegate" : own_tracing_name()) {
  for (const ProbeKernel& other : all) {
    if (&other != &kernel && !other.problem()) others_.push_back(&other.facts());
  }
}

void Examination::run(ProbeReport& report) {
  const std::vector<Diagnosis> found = diagnose(report);
  conclude(probe_, found, kernel_.environment().release, report);
}

bool Examination::accept(const Recording& recording, const std::optional<Metric>& price,
                         ProbeReport& report) const {
  const KernelView view = kernel_.view_with({});
  const Trial trial{plan(view, std::nullopt), {.recordings = {recording}}};
  ProbeReport read = report;
  const std::vector<Diagnosis> found =
      read_trial(trial, tally_hits(probe_, trial), circumstances_in(view), read);
  read.cost_per_hit = price;
  conclude(probe_, found, kernel_.environment().release, read);
  if (read.status != ProbeStatus::ok || read.hits == 0) return false;
  report = read;
  return true;
}

TrialPlan Examination::plan(const KernelView& view, std::optional<Witnesses> witnesses) const {
  return plan_trial(probe_, view, {own_name_, !kernel_.is_guest(), std::move(witnesses)});
}

Circumstances Examination::circumstances_in(const KernelView& view) const {
  return {probe_, view, others_, !stimulus_.command.empty(), kernel_.is_guest()};
}

// A name that the kernel itself lacks may be in a module, so a rejection says nothing if those are missing.
void Examination::doubt_without_modules(Diagnosis& diagnosis) const {
  if (diagnosis.status != ProbeStatus::rejected) return;
  const NamesUsed names = names_used(probe_);
  const KernelFacts& facts = kernel_.facts();
  const bool is_built_in =
      names.modules.empty() &&
      std::ranges::all_of(names.functions,
                          [&](const std::string& name) { return facts.has_function(name); }) &&
      std::ranges::all_of(names.events, [&](const std::string& name) { return has_event(facts, name); });
  const std::string problem = is_built_in ? "" : kernel_.modules_problem();
  if (problem.empty()) return;
  diagnosis.status = ProbeStatus::error;
  diagnosis.remark.hints.insert(diagnosis.remark.hints.begin(), "a module may have it, but " + problem);
}

std::vector<Diagnosis> Examination::diagnose(ProbeReport& report) {
  if (probe_.error) return {{ProbeStatus::error, *probe_.error}};
  if (probe_.rejection) return {{ProbeStatus::rejected, *probe_.rejection}};
  if (const auto& problem = kernel_.problem()) return {{problem->status, {{}, problem->what()}}};
  if (probe_.form == Probe::Form::bpftrace && !find_program("bpftrace", ".")) {
    return {{ProbeStatus::error, {{}, "bpftrace is not installed", {"Debian's package is bpftrace"}}}};
  }
  try {
    std::vector<Diagnosis> found = examine(kernel_.modules_for(probe_), report);
    for (Diagnosis& diagnosis : found) doubt_without_modules(diagnosis);
    return found;
  } catch (const ProbeRejected& rejected) {
    Diagnosis diagnosis{ProbeStatus::rejected, rejected.remark};
    doubt_without_modules(diagnosis);
    return {diagnosis};
  } catch (const ProbeRefused& refused) {
    return {{ProbeStatus::error, refused.remark}};
  } catch (const TrialBroke& broken) {
    return {{broken.status, {{}, broken.what()}}};
  } catch (const std::runtime_error& error) {
    return {{ProbeStatus::error, {{}, error.what()}}};
  }
}

Trial Examination::attempt(const KernelView& view, const Strings& modules,
                           std::optional<Witnesses> witnesses) {
  Trial trial{plan(view, std::move(witnesses))};
  trial.outcome = kernel_.run(trial.plan.request, modules, stimulus_, files_of(probe_));
  return trial;
}

std::vector<Diagnosis> Examination::examine(const Strings& modules, ProbeReport& report) {
  const KernelView view = kernel_.view_with(modules);
  const Circumstances circumstances = circumstances_in(view);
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

}  // namespace tracegate
