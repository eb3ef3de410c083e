#include "report/result/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "judge/judge.h"
#include "model/names.h"

namespace tracegate {
namespace {

std::optional<double> change_of(const Cell& cell) {
  if (const auto change = cell.judgement.of(cell.is_control() ? metric::cost : metric::overhead).change)
    return change;
  // Across CPU models this is gated instead.
  const MetricChange slowdown = cell.judgement.of(metric::slowdown);
  return slowdown.tolerance ? slowdown.change : std::nullopt;
}

std::string verdict_word(const Result& result, const Cell& cell) {
  if (cell.judgement.status == Status::fail) return "FAIL";
  if (cell.judgement.status == Status::error) return "ERROR";
  if (cell.judgement.improved) return "improved";
  if (cell.judgement.differs) return "changed";
  if (cell.judgement.status == Status::pass && result.kernel(cell.kernel).is_reference) return "reference";
  return std::string(name_of(cell.judgement.status));
}

Colour verdict_colour(const Result& result, const Cell& cell) {
  if (result.fails_gate(cell) || cell.judgement.status == Status::error) return Colour::red;
  if (result.kernel(cell.kernel).is_reference) return Colour::dim;
  if (cell.judgement.differs) return Colour::yellow;
  if (cell.judgement.status == Status::pass) return Colour::green;
  return cell.judgement.status == Status::fresh ? Colour::plain : Colour::yellow;
}

}  // namespace

std::vector<ScenarioRows> scenario_rows(const Result& result) {
  std::vector<ScenarioRows> all;
  for (const Cell& cell : result.cells) {
    auto rows =
        std::find_if(all.begin(), all.end(), [&](const auto& r) { return r.scenario == cell.scenario; });
    if (rows == all.end()) rows = all.insert(rows, {cell.scenario, {}});
    if (!is_one_of(cell.tracer, rows->tracers)) rows->tracers.push_back(cell.tracer);
  }
  return all;
}

Figures figures_of(const Result& result, const Cell& cell) {
  Figures figures{.verdict = verdict_word(result, cell), .colour = verdict_colour(result, cell)};
  if (cell.outcome != Outcome::measured) {
    figures.cost = "-";
  } else if (count_problem(cell)) {
    // A tracer that drops or misses events looks cheap.
    figures.cost = "invalid";
  } else {
    figures.cost = format_cost(cell.metrics.at(metric::cost).value);
    const Metric* const overhead = find_metric(cell.metrics, metric::overhead);
    if (overhead != nullptr && !cell.is_control()) figures.overhead = format_cost(overhead->value);
    if (const auto change = change_of(cell)) figures.change = format_change(*change);
  }
  return figures;
}

bool has_changes(const Result& result, const KernelRun& kernel) {
  return std::any_of(result.cells.begin(), result.cells.end(),
                     [&](const Cell& cell) { return cell.kernel == kernel.label && change_of(cell); });
}

bool needs_change_legend(const Result& result) {
  return std::ranges::any_of(result.cells, [](const Cell& cell) { return change_of(cell).has_value(); });
}

}  // namespace tracegate
