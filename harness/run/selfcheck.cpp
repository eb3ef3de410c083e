#include "run/selfcheck.h"

#include <fmt/core.h>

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

std::string name_of(const Cell& cell) {
  return cell.scenario + "/" + cell.tracer;
}

void count(StatusTally& tally, const Cell& cell) {
  if (cell.judgement.status == Status::pass) ++tally.pass;
  if (cell.judgement.status == Status::fail) ++tally.fail;
  if (cell.judgement.status == Status::inconclusive) ++tally.inconclusive;
}

class SelfcheckRun {
 public:
  SelfcheckRun(Matrix matrix, const MeasureMatrix& measure) : matrix_(std::move(matrix)), measure_(measure) {}

  void take_baseline() {
    matrix_.sampling.for_baseline = true;
    const Result result = measure();
    matrix_.sampling.for_baseline = false;
    for (const Cell& cell : result.cells) {
      if (cell.outcome == Outcome::unsupported) continue;
      if (const auto problem = unfit_as_baseline(cell)) throw Error(cell.path() + ": " + *problem);
      check_.cells.push_back(name_of(cell));
      if (cell.setup.contains("workload.builtin")) plantable_.push_back(name_of(cell));
    }
    if (check_.cells.empty()) throw Error("no cell can be measured here");
    references_ = {.baselines = as_baselines(result), .description = "this machine", .expected = true};
  }

  void run_unchanged() {
    const Result result = measure();
    for (const Cell& cell : result.cells) count(check_.unchanged, cell);
    ++check_.runs;
    if (result.verdict == Verdict::fail) ++check_.false_alarms;
    check_.false_alarm_rate_bound = rate_bound(check_.false_alarms, check_.runs);
  }

  bool can_plant() const { return !plantable_.empty(); }

  // Returns whether it was detected often enough.
  bool run_planted(double slowdown, unsigned runs) {
    for (const std::string& name : plantable_) matrix_.planted[name] = slowdown;
    StatusTally& tally = check_.planted.emplace_back(PlantedTally{slowdown}).cells;
    for (; runs > 0; --runs) {
      for (const Cell& cell : measure().cells) {
        if (cell.planted) count(tally, cell);
      }
    }
    const bool detected = tally.fail >= wanted_power * tally.total();
    if (detected) check_.smallest_detected = slowdown;
    return detected;
  }

  const Selfcheck& findings() const { return check_; }

 private:
  Result measure() {
    Result result = measure_(matrix_, [&](Result& measured) { judge(measured, references_, false); });
    if (interrupt_signal() != 0) throw Interrupted();
    for (const Cell& cell : result.cells) {
      if (cell.judgement.status == Status::error) throw Error(cell.path() + ": " + cell.judgement.reason);
    }
    for (const Disturbance& warning : result.kernels.at(0).warnings) {
      const auto is_alike = [&](const Disturbance& known) { return known.kind == warning.kind; };
      if (std::none_of(check_.warnings.begin(), check_.warnings.end(), is_alike))
        check_.warnings.push_back(warning);
    }
    return result;
  }

  Matrix matrix_;
  const MeasureMatrix& measure_;
  References references_;
  Strings plantable_;
  Selfcheck check_;
};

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
  SelfcheckRun run(std::move(matrix), measure);
  stage("taking a baseline");
  run.take_baseline();
  for (unsigned done = 0; done < runs; ++done) {
    stage(fmt::format("unchanged, run {} of {}", done + 1, runs));
    run.run_unchanged();
  }
  for (const double slowdown : slowdowns) {
    stage(format_percent(slowdown) + " more work planted");
    if (!run.can_plant() || !run.run_planted(slowdown, std::max(1U, runs / unchanged_runs_per_planted)))
      break;
  }
  return run.findings();
}

}  // namespace tracegate
