#include "report/result/estimates.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/units.h"
#include "judge/judge.h"
#include "report/result/figures.h"

namespace tracegate {
namespace {

std::string time_of(const Cell& cell, const char* name) {
  const Metric* const time = find_estimate(cell, name);
  return time == nullptr || count_problem(cell) ? "" : format_cost(time->value);
}

// `entries` gives those of one cell.
void add_cell_rows(Table& table, const Result& result, std::span<const KernelRun> kernels, bool with_controls,
                   const auto& entries) {
  table.section_heading = "scenario";
  for (auto [scenario, tracers] : scenario_rows(result)) {
    if (!with_controls) std::erase(tracers, control_tracer);
    if (!tracers.empty()) table.sections.push_back({scenario});
    for (const std::string& tracer : tracers) {
      Table::Row row{{tracer}};
      for (const KernelRun& kernel : kernels) {
        const Cell* const cell = result.find_cell(kernel.label, scenario, tracer);
        append(row, cell != nullptr ? entries(kernel, *cell) : entries(kernel, Cell()));
      }
      table.add(row);
    }
  }
}

Table estimated_time_table(const Result& result, std::span<const KernelRun> kernels) {
  Table table = Table::with_columns({{{"tracer"}}});
  for (const KernelRun& kernel : kernels)
    table.add_group(kernel.label, estimated_time_unit,
                    {{{"~time"}, Align::right}, {{"~overhead"}, Align::right}});
  add_cell_rows(table, result, kernels, true, [](const KernelRun& /*kernel*/, const Cell& cell) {
    return Table::Row{{time_of(cell, metric::estimated_time)},
                      {time_of(cell, metric::estimated_time_overhead)}};
  });
  return table;
}

Table cpu_share_table(const Result& result, std::span<const KernelRun> kernels) {
  Table table = Table::with_columns({{{"tracer"}}});
  for (const KernelRun& kernel : kernels)
    table.columns.push_back({{on_one_line(kernel.label)}, Align::right});
  add_cell_rows(table, result, kernels, false, [](const KernelRun& kernel, const Cell& cell) {
    return Table::Row{{cell.cpu_share ? format_cpu_share(kernel, cell) : "-"}};
  });
  return table;
}

}  // namespace

const Metric* find_estimate(const Cell& cell, const char* name) {
  return cell.cpu_events ? find_metric(cell.metrics, name) : nullptr;
}

bool has_estimates(const Result& result, const KernelRun& kernel) {
  return std::ranges::any_of(result.cells, [&](const Cell& cell) {
    return cell.kernel == kernel.label && find_estimate(cell, metric::cycles) != nullptr;
  });
}

std::string describe_estimates(const Result& result) {
  const auto is_estimated = [&](const KernelRun& kernel) { return has_estimates(result, kernel); };
  if (!result.machine || std::ranges::none_of(result.kernels, is_estimated)) return "";
  const MachineProfile& machine = *result.machine;
  std::string text =
      fmt::format("~ is an estimate, and no measurement: counted events at the prices of {}, {} GHz.",
                  machine.name, format_number(machine.ghz));
  for (const MachineProfile& other : result.other_machines)
    text += fmt::format("\nKernels for {} have those of {}, {} GHz.", other.architecture, other.name,
                        format_number(other.ghz));
  const bool suits = std::ranges::all_of(result.kernels, [&](const KernelRun& kernel) {
    const MachineProfile* const own = result.machine_of(kernel);
    return !is_estimated(kernel) || own == nullptr || own->suits(kernel.environment.cpu_model);
  });
  if (!suits) {
    text += "\nThe guests had another CPU than that profile's, and so other mitigations; run again with it.";
  } else if (const auto& fit = machine.calibration) {
    text += fmt::format("\nIn calibration its times were {} off at the median, and nine in ten within {}.",
                        format_percent(fit->median_error), format_percent(fit->ninth_decile_error));
  }
  if (!result.judged_on.empty())
    text += fmt::format("\nThe verdicts and their reasons are still by the prices of {}.", result.judged_on);
  return text;
}

Strings describe_mitigations(const std::vector<KernelRun>& kernels) {
  std::map<std::string, Strings> labels;
  for (const KernelRun& kernel : kernels) {
    const Strings& mitigations = kernel.environment.mitigations;
    if (!mitigations.empty()) labels[join(mitigations, "; ")].push_back(kernel.label);
  }
  Strings lines;
  for (const auto& [mitigations, where] : labels) {
    lines.push_back(fmt::format(
        "Mitigations{}: {}", where.size() == kernels.size() ? "" : " of " + join(where, ", "), mitigations));
  }
  return lines;
}

std::string format_cpu_share(const KernelRun& kernel, const Cell& cell) {
  if (!cell.cpu_share) return "";
  return (kernel.clock == Clock::instructions ? "~" : "") + format_percent(std::max(*cell.cpu_share, 0.0));
}

std::vector<PricedTable> priced_tables(const Result& result) {
  std::vector<PricedTable> tables;
  if (std::ranges::any_of(result.cells,
                          [](const Cell& cell) { return !time_of(cell, metric::estimated_time).empty(); }))
    tables.push_back(
        {"Estimated time on " + result.machine.value_or(MachineProfile()).name, estimated_time_table});
  if (result.rate && !std::ranges::all_of(result.cells, &Cell::is_control)) {
    tables.push_back({fmt::format("Overhead as a share of one CPU, at {} operations a second",
                                  format_number(*result.rate)),
                      cpu_share_table});
  }
  return tables;
}

}  // namespace tracegate
