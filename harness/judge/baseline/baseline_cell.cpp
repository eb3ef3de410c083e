#include "judge/baseline/baseline_cell.h"

#include "judge/judge.h"
#include "model/names.h"

namespace tracegate {

std::optional<std::string> invalid_figures(const Cell& cell) {
  if (cell.outcome != Outcome::measured) {
    return std::string(name_of(cell.outcome)) + ": " + first_line(cell.problem);
  }
  if (auto problem = count_problem(cell)) return problem;
  if (!cell.is_control() && !cell.metrics.contains(metric::overhead)) {
    return "no overhead, since the control was not measured";
  }
  return std::nullopt;
}

std::optional<std::string> unfit_as_baseline(const Cell& cell) {
  if (auto problem = invalid_figures(cell)) return problem;
  if (!cell.kernel_reports.empty()) return "the kernel reported " + first_line(cell.kernel_reports[0]);
  if (cell.planted) return "a slowdown was planted in it";
  return std::nullopt;
}

BaselineCell to_baseline_cell(const Cell& cell, const Environment& environment) {
  return {.tracer = cell.tracer,
          .environment = environment,
          .setup = cell.setup,
          .contents = cell.contents,
          .operations = cell.operations,
          .events = cell.events,
          .metrics = cell.metrics,
          .profile = cell.profile,
          .speed = cell.speed,
          .boot_reports = cell.boot_reports,
          .programs = cell.programs,
          .cpu_events = cell.cpu_events,
          .shared_lines = cell.shared_lines,
          .memory = cell.memory};
}

const BaselineCell* find_tracer(const Baseline& baseline, std::string_view tracer) {
  const auto found = std::ranges::find(baseline.cells, tracer, &BaselineCell::tracer);
  return found == baseline.cells.end() ? nullptr : &*found;
}

}  // namespace tracegate
