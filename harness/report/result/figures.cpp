#include "report/result/figures.h"

#include <algorithm>
#include <cmath>

#include "judge/judge.h"
#include "model/names.h"
#include "report/result/estimates.h"
#include "report/result/readings.h"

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

// Whether the kernel needs a column for change.
bool has_changes(const Result& result, const KernelRun& kernel) {
  return std::ranges::any_of(
      result.cells, [&](const Cell& cell) { return cell.kernel == kernel.label && change_of(cell); });
}

struct ShownColumns {
  bool change = false;
  bool cycles = false;
  bool overheads = true;
};

std::vector<Table::Column> cost_columns(ShownColumns shown) {
  std::vector<Table::Column> columns{{{"cost"}, Align::right}};
  if (shown.overheads) columns.push_back({{"overhead"}, Align::right});
  if (shown.change) columns.push_back({{"change"}, Align::right});
  if (shown.cycles) columns.push_back({{"~cycles"}, Align::right});
  if (shown.cycles && shown.overheads) columns.push_back({{"~overhead"}, Align::right});
  if (shown.cycles && shown.change) columns.push_back({{"~change"}, Align::right});
  columns.push_back({{"verdict"}});
  return columns;
}

void add_figures(Table::Row& row, const Figures& figures, ShownColumns shown) {
  row.push_back({figures.cost});
  if (shown.overheads) row.push_back({figures.overhead});
  if (shown.change) row.push_back({figures.change});
  if (shown.cycles) row.push_back({figures.cycles});
  if (shown.cycles && shown.overheads) row.push_back({figures.cycles_overhead});
  if (shown.cycles && shown.change) row.push_back({figures.cycles_change});
  row.push_back({figures.verdict, figures.colour, 1, Table::Entry::Form::status});
}

void add_estimates(Figures& figures, const Cell& cell) {
  const auto whole = [&](const char* name) {
    const Metric* const cycles = find_estimate(cell, name);
    if (cycles == nullptr) return std::string();
    return format_cost(std::abs(cycles->value) < 10 ? cycles->value : std::round(cycles->value));
  };
  figures.cycles = whole(metric::cycles);
  figures.cycles_overhead = whole(metric::cycles_overhead);
  const auto change = cell.judgement.of(cell.is_control() ? metric::cycles : metric::cycles_overhead).change;
  if (change && cell.cpu_events) figures.cycles_change = format_change(*change);
}

Table by_scenario() {
  Table table = Table::with_columns({{{"tracer"}}});
  table.section_heading = "scenario";
  return table;
}

}  // namespace

std::vector<ScenarioRows> scenario_rows(const Result& result) {
  std::vector<ScenarioRows> all;
  for (const Cell& cell : result.cells) {
    auto rows = std::ranges::find(all, cell.scenario, &ScenarioRows::scenario);
    if (rows == all.end()) rows = all.insert(rows, {cell.scenario, {}});
    add_once(rows->tracers, cell.tracer);
  }
  return all;
}

bool is_untraced_suite(const Result& result) {
  return std::ranges::all_of(result.cells, &Cell::is_control) && scenario_rows(result).size() > 1;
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
    add_estimates(figures, cell);
  }
  return figures;
}

Table cost_table(const Result& result, std::span<const KernelRun> kernels) {
  const bool is_untraced = is_untraced_suite(result);
  Table table = is_untraced ? Table::with_columns({{{"scenario"}}}) : by_scenario();
  std::map<std::string, ShownColumns> shown;
  for (const KernelRun& kernel : kernels) {
    shown[kernel.label] = {has_changes(result, kernel), has_estimates(result, kernel), !is_untraced};
    table.add_group(kernel.label, cost_unit(kernel), cost_columns(shown[kernel.label]));
  }
  for (const auto& [scenario, tracers] : scenario_rows(result)) {
    if (!is_untraced) table.sections.push_back({scenario});
    for (const std::string& tracer : tracers) {
      Table::Row row{{is_untraced ? scenario : tracer}};
      for (const KernelRun& kernel : kernels) {
        const Cell* const cell = result.find_cell(kernel.label, scenario, tracer);
        add_figures(row, cell != nullptr ? figures_of(result, *cell) : Figures{}, shown[kernel.label]);
      }
      table.add(row);
    }
  }
  return table;
}

Table cost_table_with_counts(const Result& result, const KernelRun& kernel) {
  Table table = by_scenario();
  const ShownColumns shown{true, has_estimates(result, kernel)};
  std::ranges::move(cost_columns(shown), std::back_inserter(table.columns));
  table.columns.push_back({{"counts"}});
  for (const Cell& cell : result.cells) {
    if (cell.kernel != kernel.label) continue;
    if (table.sections.empty() || table.sections.back().title != cell.scenario)
      table.sections.push_back({cell.scenario});
    Strings counts;
    for (const Reading& reading : brief_readings_of(cell, kernel))
      counts.push_back(reading.name + " " + reading.value);
    Table::Row row{{cell.tracer}};
    add_figures(row, figures_of(result, cell), shown);
    row.push_back({join(counts, "; ")});
    table.add(row);
  }
  return table;
}

bool needs_change_legend(const Result& result) {
  return std::ranges::any_of(result.cells, [](const Cell& cell) { return change_of(cell).has_value(); });
}

}  // namespace tracegate
