#include "run/selfcheck.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "base/units.h"
#include "judge/baseline/baseline_cell.h"
#include "judge/judge.h"
#include "judge/statistics/statistics.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

// Largest first, since those are decided at once, and the first that is missed ends the search.
constexpr std::array slowdowns{1.0, 0.5, 0.3, 0.2, 0.15, 0.1, 0.075};
constexpr double wanted_power = 0.8;
constexpr unsigned unchanged_runs_per_planted = 4;

void count(StatusTally& tally, const Cell& cell) {
  if (cell.judgement.status == Status::pass) ++tally.pass;
  if (cell.judgement.status == Status::fail) ++tally.fail;
  if (cell.judgement.status == Status::inconclusive) ++tally.inconclusive;
}

// Adds each kind of disturbance once.
void note_warnings(Selfcheck& check, const Result& result) {
  for (const Disturbance& warning : result.kernels.at(0).warnings) {
    if (std::ranges::count(check.warnings, warning.kind, &Disturbance::kind) == 0)
      check.warnings.push_back(warning);
  }
}

// Lists the baseline's cells in `check`, and returns those into which a slowdown can be planted.
Strings note_cells(Selfcheck& check, const Result& baseline) {
  Strings plantable;
  for (const Cell& cell : baseline.cells) {
    if (cell.outcome == Outcome::unsupported) continue;
    if (const auto problem = unfit_as_baseline(cell)) throw Error(cell.path() + ": " + *problem);
    check.cells.push_back(cell.scenario + "/" + cell.tracer);
    if (cell.setup.contains("workload.builtin")) plantable.push_back(check.cells.back());
  }
  if (check.cells.empty()) throw Error("no cell can be measured here");
  return plantable;
}

}  // namespace

std::vector<Scenario> selfcheck_scenarios() {
  const TracerSpec control{.name = control_tracer, .type = control_tracer};
  const TracerSpec counter{
      .name = "perf-stat", .type = "perf-stat", .settings = {{{"events", Strings{"page-faults"}}}}};
  std::vector<Scenario> scenarios;
  for (const char* const builtin : {"getppid", "read"}) {
    scenarios.push_back(
        {.name = builtin, .folder = "/", .workload = {.builtin = builtin}, .tracers = {control, counter}});
  }
  return scenarios;
}

Selfcheck run_selfcheck(Matrix matrix, unsigned runs, const MeasureMatrix& measure, const Notify& stage) {
  Selfcheck check;
  References references;
  const auto run_once = [&] {
    Result result = measure(matrix, [&](Result& measured) { judge(measured, references, false); });
    if (interrupt_signal() != 0) throw Interrupted();
    for (const Cell& cell : result.cells) {
      if (cell.judgement.status == Status::error) throw Error(cell.path() + ": " + cell.judgement.reason);
    }
    note_warnings(check, result);
    return result;
  };

  stage("taking a baseline");
  matrix.sampling.for_baseline = true;
  const Result baseline = run_once();
  matrix.sampling.for_baseline = false;
  const Strings plantable = note_cells(check, baseline);
  references = {.baselines = as_baselines(baseline), .description = "this machine", .expected = true};

  while (check.runs < runs) {
    ++check.runs;
    stage(fmt::format("unchanged, run {} of {}", check.runs, runs));
    const Result result = run_once();
    for (const Cell& cell : result.cells) count(check.unchanged, cell);
    if (result.verdict == Verdict::fail) ++check.false_alarms;
    check.false_alarm_rate_bound = rate_bound(check.false_alarms, check.runs);
  }

  for (const double slowdown : slowdowns) {
    if (plantable.empty()) break;
    stage(format_percent(slowdown) + " more work planted");
    for (const std::string& name : plantable) matrix.planted[name] = slowdown;
    StatusTally& tally = check.planted.emplace_back(PlantedTally{slowdown}).cells;
    for (unsigned left = std::max(1U, runs / unchanged_runs_per_planted); left > 0; --left) {
      for (const Cell& cell : run_once().cells) {
        if (cell.planted) count(tally, cell);
      }
    }
    if (tally.fail < wanted_power * tally.total()) break;
    check.smallest_detected = slowdown;
  }
  return check;
}

}  // namespace tracegate
