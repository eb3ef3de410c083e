#include "report/result/figures.h"
#include "report/result/readings.h"

namespace tracegate {
namespace {

std::vector<Table::Column> cost_columns(bool with_change) {
  std::vector<Table::Column> columns{{{"cost"}, Align::right}, {{"overhead"}, Align::right}};
  if (with_change) columns.push_back({{"change"}, Align::right});
  columns.push_back({{"verdict"}});
  return columns;
}

void add_figures(Table::Row& row, const Figures& figures, bool with_change) {
  row.insert(row.end(), {{figures.cost}, {figures.overhead}});
  if (with_change) row.push_back({figures.change});
  row.push_back({figures.verdict, figures.colour, 1, Table::Entry::Form::status});
}

Table by_scenario() {
  Table table = Table::with_columns({{{"tracer"}}});
  table.section_heading = "scenario";
  return table;
}

}  // namespace

Table cost_table(const Result& result, std::span<const KernelRun> kernels) {
  Table table = by_scenario();
  std::map<std::string, bool> shows_change;
  for (const KernelRun& kernel : kernels)
    table.add_group(kernel.label, cost_unit(kernel),
                    cost_columns(shows_change[kernel.label] = has_changes(result, kernel)));
  for (const auto& [scenario, tracers] : scenario_rows(result)) {
    table.sections.push_back({scenario});
    for (const std::string& tracer : tracers) {
      Table::Row row{{tracer}};
      for (const KernelRun& kernel : kernels) {
        const Cell* const cell = result.find_cell(kernel.label, scenario, tracer);
        add_figures(row, cell != nullptr ? figures_of(result, *cell) : Figures{}, shows_change[kernel.label]);
      }
      table.add(row);
    }
  }
  return table;
}

Table cost_table_with_counts(const Result& result, const KernelRun& kernel) {
  Table table = by_scenario();
  std::ranges::move(cost_columns(true), std::back_inserter(table.columns));
  table.columns.push_back({{"counts"}});
  for (const Cell& cell : result.cells) {
    if (cell.kernel != kernel.label) continue;
    if (table.sections.empty() || table.sections.back().title != cell.scenario)
      table.sections.push_back({cell.scenario});
    Strings counts;
    for (const Reading& reading : brief_readings_of(cell, kernel))
      counts.push_back(reading.name + " " + reading.value);
    Table::Row row{{cell.tracer}};
    add_figures(row, figures_of(result, cell), true);
    row.push_back({join(counts, "; ")});
    table.add(row);
  }
  return table;
}

}  // namespace tracegate
