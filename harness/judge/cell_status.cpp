#include "judge/cell_status.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "judge/baseline_cell.h"
#include "judge/differences.h"
#include "judge/gates.h"
#include "judge/judge.h"
#include "model/kernel_report.h"

namespace tracegate {
namespace {

constexpr std::array worst_first{Status::fail, Status::error, Status::unsupported, Status::inconclusive,
                                 Status::pass};

void set_status(Cell& cell, Status status, std::string reason) {
  cell.status = status;
  cell.reason = std::move(reason);
  cell.improved = false;
  cell.differs = false;
  cell.undecided = false;
}

// The worst finding gives the status. Improvements are told only if nothing is wrong.
void conclude(Cell& cell, const GateFindings& findings) {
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
  if (!worst) return set_status(cell, Status::fresh, "no baseline and no budget");
  set_status(cell, *worst, join(reasons, "\n"));
  cell.improved = cell.status == Status::pass && !reasons.empty();
  cell.undecided = cell.status == Status::inconclusive &&
                   std::any_of(findings.begin(), findings.end(), std::mem_fn(&GateFinding::undecided));
}

Strings staleness(const Cell& cell, const KernelRun& kernel, const BaselineCell& baseline) {
  Strings differences = setup_differences(cell.setup, baseline.setup);
  // A kernel that measured nothing may not have told us its environment.
  if (cell.outcome != Outcome::measured) return differences;
  for (std::string& phrase : method_differences(kernel.environment, baseline.environment)) {
    differences.push_back(std::move(phrase));
  }
  if (cell.speed.has_value() != baseline.speed.has_value()) {
    differences.emplace_back("only one side has a measure of the machine's speed, so their methods differ");
  }
  if (cell.speed && cell.metrics.contains(metric::kernel_thread_cost) !=
                        baseline.metrics.contains(metric::kernel_thread_cost))
    differences.emplace_back(
        "the work of kernel threads could be seen on one side only, as from outside a container");
  return differences;
}

GateFindings check_kernel_reports(const Cell& cell, const KernelRun& kernel, const Yardstick& yardstick) {
  GateFindings findings;
  for (const std::string& report : cell.kernel_reports) {
    if (!kernel.environment.is_guest()) {
      findings.push_back(
          {Status::inconclusive, "the kernel reported, perhaps of another process: " + report});
    } else if (yardstick.unfit == nullptr || !is_known_report(report, yardstick.unfit->kernel_reports)) {
      findings.push_back({Status::fail, "the kernel reported: " + report});
    }
  }
  for (const std::string& report : cell.boot_reports) {
    if (yardstick.baseline != nullptr && !yardstick.is_replaced &&
        !is_known_report(report, yardstick.baseline->boot_reports))
      findings.push_back({Status::fail, "the kernel reported at boot, as the baseline's did not: " + report});
  }
  return findings;
}

// What the gates would have said, had the run not been asked to replace the baseline.
void note_differences(Cell& cell, const GateFindings& findings) {
  Strings reasons;
  for (const GateFinding& finding : findings) {
    if (finding.status != Status::inconclusive && !finding.reason.empty()) reasons.push_back(finding.reason);
  }
  if (cell.status == Status::fresh) cell.reason = reasons.empty() ? "replaces its baseline" : "";
  cell.differs = !reasons.empty();
  if (!cell.reason.empty()) reasons.insert(reasons.begin(), cell.reason);
  cell.reason = join(reasons, "\n");
}

GateFinding check_unsupported(const Cell& cell, bool is_in_baseline) {
  if (!is_in_baseline) return {Status::unsupported, cell.problem};
  if (cell.kernel_lacks) return {Status::fail, "in the baseline, but now unsupported: " + cell.problem};
  return {Status::error, "in the baseline, but cannot be measured here: " + cell.problem};
}

}  // namespace

bool judge_cell(Cell& cell, const KernelRun& kernel, const Yardstick& yardstick) {
  clear_judged_fields(cell.metrics);
  GateFindings findings = check_kernel_reports(cell, kernel, yardstick);
  if (cell.outcome == Outcome::error || cell.outcome == Outcome::crashed) {
    const bool crashed_there_too = yardstick.unfit != nullptr && yardstick.unfit->outcome == Outcome::crashed;
    findings.insert(findings.begin(),
                    {cell.outcome == Outcome::crashed && !crashed_there_too ? Status::fail : Status::error,
                     cell.problem});
    conclude(cell, findings);
    return false;
  }

  const BaselineCell* baseline = yardstick.baseline;
  const Strings stale = baseline != nullptr ? staleness(cell, kernel, *baseline) : Strings{};
  if (!stale.empty()) baseline = nullptr;
  const auto differs_in = [&](std::string Environment::*part) {
    return baseline != nullptr && kernel.environment.*part != baseline->environment.*part;
  };
  const GateContext circumstances{kernel.clock,
                                  yardstick.wall_cells,
                                  yardstick.interleaved,
                                  kernel.clock == Clock::wall && differs_in(&Environment::cpu_model),
                                  differs_in(&Environment::compiler) || differs_in(&Environment::libc),
                                  !kernel.environment.is_guest(),
                                  yardstick.own_program_growth};
  if (baseline != nullptr) record_changes(cell, *baseline, circumstances);

  std::optional<GateFindings> unenforced;
  if (const auto problem = count_problem(cell)) {
    findings.push_back({Status::fail, *problem});
  } else if (const auto unfit = cell.outcome == Outcome::measured ? invalid_figures(cell) : std::nullopt) {
    findings.push_back({Status::error, *unfit});
  } else {
    if (yardstick.unfit != nullptr)
      findings.push_back(
          {Status::error, fmt::format("cannot be judged: this cell is in error {}", yardstick.reference)});
    if (!stale.empty() && !yardstick.is_replaced) {
      findings.push_back({Status::error, fmt::format("the baseline is stale: {}\n{}", join(stale, "; "),
                                                     yardstick.stale_remedy)});
    }
    if (cell.outcome == Outcome::unsupported) {
      findings.push_back(check_unsupported(cell, baseline != nullptr && !yardstick.is_replaced));
    } else if (baseline != nullptr && yardstick.is_replaced) {
      unenforced = check_gates(cell, *baseline, circumstances);
    } else if (baseline != nullptr) {
      std::ranges::move(check_gates(cell, *baseline, circumstances), std::back_inserter(findings));
    }
    std::ranges::move(check_budgets(cell, circumstances), std::back_inserter(findings));
  }
  conclude(cell, findings);
  if (unenforced) note_differences(cell, *unenforced);
  return baseline != nullptr;
}

void judge_reference_cell(Cell& cell) {
  clear_judged_fields(cell.metrics);
  if (cell.outcome != Outcome::measured) {
    set_status(cell, cell.outcome == Outcome::unsupported ? Status::unsupported : Status::error,
               cell.problem);
  } else if (const auto unfit = unfit_as_baseline(cell)) {
    set_status(
        cell, Status::error,
        cell.kernel_reports.empty() ? *unfit : "the kernel reported: " + join(cell.kernel_reports, "\n"));
  } else {
    set_status(cell, Status::pass, "reference");
  }
}

}  // namespace tracegate
