#include "judge/cell_status.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>

#include "judge/baseline_cell.h"
#include "judge/differences.h"
#include "judge/gates.h"
#include "judge/judge.h"

namespace tracegate {
namespace {

constexpr std::array worst_first{Status::fail, Status::error, Status::unsupported, Status::inconclusive,
                                 Status::pass};

void set_status(Cell& cell, Status status, std::string reason) {
  cell.status = status;
  cell.reason = std::move(reason);
  cell.improved = false;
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
  return differences;
}

}  // namespace

bool judge_cell(Cell& cell, const KernelRun& kernel, const Yardstick& yardstick) {
  clear_judged_fields(cell.metrics);
  if (cell.outcome == Outcome::error || cell.outcome == Outcome::crashed) {
    set_status(cell, cell.outcome == Outcome::crashed ? Status::fail : Status::error, cell.problem);
    return false;
  }

  GateFindings findings;
  const BaselineCell* baseline = yardstick.baseline;
  if (yardstick.reference_failed) {
    findings.push_back({Status::error, "cannot be judged: this cell is in error on the reference kernel"});
  }
  if (const Strings stale = baseline != nullptr ? staleness(cell, kernel, *baseline) : Strings{};
      !stale.empty()) {
    findings.push_back({Status::error, fmt::format("the baseline is stale: {}\n{}", join(stale, "; "),
                                                   yardstick.stale_remedy)});
    baseline = nullptr;
  }
  const bool other_cpu = baseline != nullptr && kernel.clock == Clock::wall &&
                         kernel.environment.cpu_model != baseline->environment.cpu_model;
  const GateContext circumstances{kernel.clock, yardstick.wall_cells, yardstick.interleaved, other_cpu};
  if (baseline != nullptr) record_changes(cell, *baseline, circumstances);

  if (cell.outcome == Outcome::unsupported) {
    findings.push_back(
        baseline != nullptr
            ? GateFinding{Status::fail, "in the baseline, but now unsupported: " + cell.problem}
            : GateFinding{Status::unsupported, cell.problem});
  } else if (const auto problem = count_problem(cell)) {
    findings = {{Status::fail, *problem}};
  } else if (const auto unfit = invalid_figures(cell)) {
    findings = {{Status::error, *unfit}};
  } else {
    if (baseline != nullptr) {
      for (GateFinding& finding : check_gates(cell, *baseline, circumstances))
        findings.push_back(std::move(finding));
    }
    for (GateFinding& finding : check_budgets(cell, circumstances)) findings.push_back(std::move(finding));
  }
  conclude(cell, findings);
  return baseline != nullptr;
}

void judge_reference_cell(Cell& cell) {
  clear_judged_fields(cell.metrics);
  if (cell.outcome != Outcome::measured) {
    set_status(cell, cell.outcome == Outcome::unsupported ? Status::unsupported : Status::error,
               cell.problem);
  } else if (const auto unfit = unfit_as_baseline(cell)) {
    set_status(cell, Status::error, *unfit);
  } else {
    set_status(cell, Status::pass, "reference");
  }
}

}  // namespace tracegate
