#include "judge/gate/cell_status.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "judge/baseline/baseline_cell.h"
#include "judge/baseline/differences.h"
#include "judge/judge.h"
#include "model/kernel_report.h"

namespace tracegate {
namespace {

constexpr std::array worst_first{Status::fail, Status::error, Status::unsupported, Status::inconclusive,
                                 Status::pass};

// The worst finding gives the status. Improvements are told only if nothing is wrong.
Judgement conclude(const GateFindings& findings) {
  std::optional<Status> worst;
  Strings reasons;
  for (const Status status : worst_first) {
    if (status == Status::pass && worst) break;
    for (const GateFinding& finding : findings) {
      if (finding.status != status) continue;
      if (!worst) worst = status;
      if (!finding.reason.empty()) reasons.push_back(finding.reason);
    }
  }
  if (!worst) return {Status::fresh, "no baseline and no budget"};
  return {
      .status = *worst,
      .reason = join(reasons, "\n"),
      .improved = worst == Status::pass && !reasons.empty(),
      .undecided = worst == Status::inconclusive && std::ranges::any_of(findings, &GateFinding::undecided)};
}

Strings staleness(const Cell& cell, const KernelRun& kernel, const BaselineCell& baseline) {
  Strings differences = setup_differences(cell.setup, baseline.setup);
  // A kernel that measured nothing may not have told us its environment.
  if (cell.outcome != Outcome::measured) return differences;
  std::ranges::move(method_differences(kernel.environment, baseline.environment),
                    std::back_inserter(differences));
  if (cell.speed.has_value() != baseline.speed.has_value()) {
    differences.emplace_back("only one side has a measure of the machine's speed, so their methods differ");
  }
  if (cell.speed && cell.metrics.contains(metric::kernel_thread_cost) !=
                        baseline.metrics.contains(metric::kernel_thread_cost))
    differences.emplace_back(
        "the work of kernel threads could be seen on one side only, as from outside a container");
  return differences;
}

GateFindings check_kernel_reports(const Cell& cell, const KernelRun& kernel, const CellReference& against) {
  GateFindings findings;
  for (const std::string& report : cell.kernel_reports) {
    if (!kernel.environment.is_guest()) {
      findings.push_back(
          {Status::inconclusive, "the kernel reported, perhaps of another process: " + report});
    } else if (against.unfit == nullptr || !is_known_report(report, against.unfit->kernel_reports)) {
      findings.push_back({Status::fail, "the kernel reported: " + report});
    }
  }
  for (const std::string& report : cell.boot_reports) {
    if (against.baseline != nullptr && !against.is_replaced &&
        !is_known_report(report, against.baseline->boot_reports))
      findings.push_back({Status::fail, "the kernel reported at boot, as the baseline's did not: " + report});
  }
  return findings;
}

// What the gates would have said, had the run not been asked to replace the baseline.
void note_differences(Judgement& judgement, const GateFindings& findings) {
  Strings reasons;
  for (const GateFinding& finding : findings) {
    if (finding.status != Status::inconclusive && !finding.reason.empty()) reasons.push_back(finding.reason);
  }
  if (judgement.status == Status::fresh) judgement.reason = reasons.empty() ? "replaces its baseline" : "";
  judgement.differs = !reasons.empty();
  if (!judgement.reason.empty()) reasons.insert(reasons.begin(), judgement.reason);
  judgement.reason = join(reasons, "\n");
}

GateFinding check_unsupported(const Cell& cell, bool is_in_baseline) {
  if (!is_in_baseline) return {Status::unsupported, cell.problem};
  if (cell.kernel_lacks) return {Status::fail, "in the baseline, but now unsupported: " + cell.problem};
  return {Status::error, "in the baseline, but cannot be measured here: " + cell.problem};
}

}  // namespace

Judgement judge_cell(const Cell& cell, const KernelRun& kernel, const CellReference& against) {
  GateFindings findings = check_kernel_reports(cell, kernel, against);
  if (cell.outcome == Outcome::error || cell.outcome == Outcome::crashed) {
    const bool crashed_there_too = against.unfit != nullptr && against.unfit->outcome == Outcome::crashed;
    findings.insert(findings.begin(),
                    {cell.outcome == Outcome::crashed && !crashed_there_too ? Status::fail : Status::error,
                     cell.problem});
    return conclude(findings);
  }

  const BaselineCell* baseline = against.baseline;
  const Strings stale = baseline != nullptr ? staleness(cell, kernel, *baseline) : Strings{};
  if (!stale.empty()) baseline = nullptr;
  const auto differs_in = [&](std::string Environment::*part) {
    return baseline != nullptr && kernel.environment.*part != baseline->environment.*part;
  };
  GateContext context = against.context;
  context.other_cpu = kernel.clock == Clock::wall && differs_in(&Environment::cpu_model);
  context.other_build = differs_in(&Environment::compiler) || differs_in(&Environment::libc);
  MetricChanges changes = baseline != nullptr ? changes_against(cell, *baseline, context) : MetricChanges();

  std::optional<GateFindings> unenforced;
  if (const auto problem = count_problem(cell)) {
    findings.push_back({Status::fail, *problem});
  } else if (const auto unfit = cell.outcome == Outcome::measured ? invalid_figures(cell) : std::nullopt) {
    findings.push_back({Status::error, *unfit});
  } else {
    if (against.unfit != nullptr)
      findings.push_back(
          {Status::error, fmt::format("cannot be judged: this cell is in error {}", against.reference)});
    if (!stale.empty() && !against.is_replaced) {
      findings.push_back({Status::error, fmt::format("the baseline is stale: {}\n{}", join(stale, "; "),
                                                     against.stale_remedy)});
    }
    if (cell.outcome == Outcome::unsupported) {
      findings.push_back(check_unsupported(cell, baseline != nullptr && !against.is_replaced));
    } else if (baseline != nullptr && against.is_replaced) {
      unenforced = check_gates(cell, *baseline, context, changes);
    } else if (baseline != nullptr) {
      std::ranges::move(check_gates(cell, *baseline, context, changes), std::back_inserter(findings));
    }
    std::ranges::move(check_budgets(cell, context), std::back_inserter(findings));
  }
  Judgement judgement = conclude(findings);
  judgement.compared = baseline != nullptr;
  judgement.changes = std::move(changes);
  if (baseline != nullptr && baseline->cpu_events) {
    const CpuEvents& old = *baseline->cpu_events;
    judgement.reference_events = {old.cost, old.overhead, old.tracer_cost};
  }
  if (unenforced) note_differences(judgement, *unenforced);
  return judgement;
}

Judgement judge_reference_cell(const Cell& cell) {
  if (cell.outcome != Outcome::measured)
    return {cell.outcome == Outcome::unsupported ? Status::unsupported : Status::error, cell.problem};
  const std::optional<std::string> unfit = unfit_as_baseline(cell);
  if (!unfit) return {Status::pass, "reference"};
  return {Status::error,
          cell.kernel_reports.empty() ? *unfit : "the kernel reported: " + join(cell.kernel_reports, "\n")};
}

}  // namespace tracegate
