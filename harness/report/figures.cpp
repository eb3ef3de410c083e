#include "report/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"
#include "judge/judge.h"
#include "model/names.h"

namespace tracegate {
namespace {

std::optional<double> change_of(const Cell& cell) {
  const Metric* const figure = find_metric(cell.metrics, cell.is_control() ? metric::cost : metric::overhead);
  if (figure != nullptr && figure->change) return figure->change;
  // Across CPU models this is gated instead.
  const Metric* const slowdown = find_metric(cell.metrics, metric::slowdown);
  return slowdown != nullptr && slowdown->tolerance ? slowdown->change : std::nullopt;
}

std::string verdict_word(const Result& result, const Cell& cell) {
  if (cell.status == Status::fail) return "FAIL";
  if (cell.status == Status::error) return "ERROR";
  if (cell.improved) return "improved";
  if (cell.differs) return "changed";
  if (cell.status == Status::pass && result.kernel(cell.kernel).is_reference) return "reference";
  return std::string(name_of(cell.status));
}

Colour verdict_colour(const Result& result, const Cell& cell) {
  if (result.fails_gate(cell) || cell.status == Status::error) return Colour::red;
  if (result.kernel(cell.kernel).is_reference) return Colour::dim;
  if (cell.differs) return Colour::yellow;
  if (cell.status == Status::pass) return Colour::green;
  return cell.status == Status::fresh ? Colour::plain : Colour::yellow;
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

std::string cost_unit(const KernelRun& kernel) {
  if (kernel.clock == Clock::instructions) return "instructions/op";
  return kernel.has_emulated_time() ? "emulated ns/op" : "ns/op";
}

std::string unit_on(const KernelRun& kernel, const Metric& figure) {
  const bool is_emulated = kernel.has_emulated_time() && figure.unit.starts_with("ns");
  return (is_emulated ? "emulated " : "") + figure.unit;
}

std::string clock_description(const KernelRun& kernel) {
  if (kernel.clock == Clock::instructions) return "instruction clock";
  return kernel.has_emulated_time() ? "wall clock, emulated: not the time of real hardware" : "wall clock";
}

std::string format_cost(double value) {
  return format_number(std::round(value * 10) / 10);
}

std::string format_change(double share) {
  const double percent = std::round(share * 1000) / 10;
  if (percent == 0) return "0.0%";
  return fmt::format("{:+.{}f}%", percent, std::abs(percent) < 100 ? 1 : 0);
}

std::string format_count(std::uint64_t count) {
  return format_number(static_cast<double>(count));
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

}  // namespace tracegate
