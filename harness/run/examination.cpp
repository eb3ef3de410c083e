#include "run/examination.h"

#include <future>

#include "base/programs.h"
#include "probe/diagnose/bpf/programs.h"
#include "probe/diagnose/names.h"
#include "probe/diagnose/probe_report.h"
#include "probe/diagnose/silence.h"
#include "probe/plan/member_path.h"
#include "tracefs/tracefs.h"
#include "tracer/bpf/script_headers.h"

namespace tracegate {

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

void Examination::run(ProbeReport& report, bool has_spare_cpu) {
  has_spare_cpu_ = has_spare_cpu && kernel_.is_guest();
  const std::vector<Diagnosis> found = diagnose(report);
  conclude(probe_, found, kernel_.environment().release, report);
}

bool Examination::accept(const Recording& recording, const std::optional<Metric>& price,
                         ProbeReport& report) const {
  const KernelView view = kernel_.view_with({});
  const Trial trial{plan(view, std::nullopt), {.recordings = {recording}}};
  ProbeReport read = report;
  const std::vector<Diagnosis> found =
      read_trial(trial, tally_hits(trial, circumstances_in(view)), circumstances_in(view), read);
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
  return {
      probe_, view, others_, !stimulus_.command.empty(), kernel_.is_guest(), [this]() -> const CallGraph& {
        return kernel_.call_graph();
      }};
}

// A name that the kernel itself lacks may be in a module, so a rejection says nothing if those are missing.
void Examination::doubt_without_modules(Diagnosis& diagnosis) const {
  if (diagnosis.status != ProbeStatus::rejected) return;
  const NamesUsed names = names_used(probe_);
  const KernelFacts& facts = kernel_.facts();
  const bool is_built_in =
      probe_.form == Probe::Form::agent
          ? !contains(diagnosis.remark.message, "this kernel has no")
          : names.modules.empty() &&
                std::ranges::all_of(names.functions,
                                    [&](const std::string& name) { return facts.has_function(name); }) &&
                std::ranges::all_of(names.events,
                                    [&](const std::string& name) { return has_event(facts, name); });
  const std::string problem = is_built_in ? "" : kernel_.modules_problem();
  if (problem.empty()) return;
  diagnosis.status = ProbeStatus::error;
  diagnosis.remark.hints.insert(diagnosis.remark.hints.begin(), "a module may have it, but " + problem);
}

std::vector<Diagnosis> Examination::diagnose(ProbeReport& report) {
  if (probe_.error) return {{ProbeStatus::error, *probe_.error}};
  if (probe_.rejection) return {{ProbeStatus::rejected, *probe_.rejection}};
  if (const auto& problem = kernel_.problem()) return {{problem->status, {{}, problem->what()}}};
  if (probe_.form == Probe::Form::bpftrace && kernel_.foreign_userland() == nullptr &&
      !find_program("bpftrace", ".")) {
    return {{ProbeStatus::error, {{}, "bpftrace is not installed", {"Debian's package is bpftrace"}}}};
  }
  try {
    std::vector<Diagnosis> found = examine_with_headers(report);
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

std::vector<Diagnosis> Examination::examine_with_headers(ProbeReport& report) {
  try {
    return examine(luggage_for(probe_, stimulus_, kernel_), report);
  } catch (const TrialBroke& broken) {
    if (!kernel_.is_guest() || !contains(broken.what(), lacks_a_header)) throw;
  }
  return examine(luggage_for(probe_, stimulus_, kernel_, {"linux/types.h"}), report);
}

Trial Examination::attempt(TrialPlan planned, const Luggage& luggage) const {
  Trial trial{.plan = std::move(planned), .files = luggage.files};
  TrialRequest& request = trial.plan.request;
  if (request.has_bpf()) request.loader_folder = probe_.folder;
  trial.outcome = kernel_.run(request, luggage, stimulus_);
  for (Recording& recording : trial.outcome.recordings) add_printed_fields(recording);
  return trial;
}

// BPF programs that count their own failures have no true cost, so that takes a trial of its own.
Trial Examination::check(const KernelView& view, const Luggage& luggage) const {
  TrialPlan planned = plan(view, std::nullopt);
  planned.request.instruments = planned.request.has_bpf();
  if (planned.request.instruments)
    std::erase_if(planned.request.steps, [](const Step& step) { return step.kind == Step::Kind::price; });
  Trial trial = attempt(planned, luggage);
  const auto has_failed = [](const Trial& one) {
    return std::ranges::any_of(one.outcome.recordings, [](const Recording& recording) {
      return !recording.stimulus_failure.empty();
    });
  };
  // On a live machine it may fail by chance, so there it has to do so twice.
  trial.stimulus_ends_well_alone = has_failed(trial) &&
                                   kernel_.untraced(luggage.modules, stimulus_).ends_well &&
                                   (kernel_.is_guest() || has_failed(attempt(planned, luggage)));
  return trial;
}

std::vector<Diagnosis> Examination::examine(Luggage luggage, ProbeReport& report) {
  constexpr int most_retries = 6;
  const KernelView view = kernel_.view_with(luggage.modules);
  const Circumstances circumstances = circumstances_in(view);
  const bool is_bpf = probe_.form != Probe::Form::tracefs;
  const Luggage first_luggage = luggage;
  std::future<Trial> plain = std::async(is_bpf && has_spare_cpu_ ? std::launch::async : std::launch::deferred,
                                        [&] { return attempt(plan(view, std::nullopt), first_luggage); });
  const Trial trial = check(view, luggage);
  if (retries_++ < most_retries && add_what_was_missed(trial.outcome, probe_, kernel_, luggage))
    return examine(luggage, report);
  const std::vector<Tally> tallies = tally_hits(trial, circumstances);
  ProbeReport read = report;
  read.modules = luggage.modules;
  // Every BPF probe gets that one, whether it needs it or not.
  if (is_bpf) std::erase(read.modules, block_driver);
  std::vector<Diagnosis> found = read_trial(trial, tallies, circumstances, read);

  // A probe that lost all its hits did fire.
  if (trial.outcome.refusals.empty() && (read.lost == 0 || is_bpf) && probe_.expect.hits_per_op != 0.0) {
    const SilenceInquiry inquiry(tallies, trial, circumstances);
    std::optional<Trial> witnessed;
    if (inquiry.is_open()) {
      // The trial that looks for what else fires also tells whether block I/O is all that was missing.
      Luggage more = luggage;
      if (read.hits == 0 && stimulus_.command.empty() && kernel_.has_module(block_driver))
        add_once(more.modules, block_driver);
      witnessed = attempt(plan(view, inquiry.witnesses()), more);
      if (more.modules != luggage.modules && total_hits(tally_hits(*witnessed, circumstances)) > 0)
        return examine(more, report);
    }
    append(found, inquiry.conclude(witnessed ? &*witnessed : nullptr, own_name_));
  }

  // A lost hit is cheap, and would make the others look so.
  if (read.hits > 0 && read.lost == 0) {
    const std::vector<double>& untraced = kernel_.untraced(luggage.modules, stimulus_).costs;
    const Trial priced = is_bpf ? plain.get() : trial;
    // Only a recipe's last phase is priced.
    std::vector<Tally> counted = tally_hits(priced, circumstances);
    std::erase_if(counted, [&](const Tally& tally) { return tally.phase + 1 < trial.plan.phases.size(); });
    read.cost_per_hit =
        price_of_a_hit(priced.outcome.costs, untraced, total_hits(counted), kernel_.choice().clock);
    if (is_bpf) add_program_costs(priced.outcome, trial, read);
  }
  if (const auto over = check_budget(read, probe_.expect, kernel_.choice().clock)) found.push_back(*over);
  report = read;
  return found;
}

}  // namespace tracegate
