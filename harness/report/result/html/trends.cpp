#include "report/result/trends.h"

#include "report/numbers.h"
#include "report/result/estimates.h"
#include "report/result/figures.h"
#include "report/result/html/sections.h"

namespace tracegate::html {
namespace {

// From 0 up, so that a figure that hardly moves gives a flat line.
Table::Entry sparkline(std::span<const Metric* const> figures) {
  constexpr double step = 6;
  constexpr double height = 14;
  double highest = 0;
  for (const Metric* const figure : figures)
    highest = std::max(highest, figure == nullptr ? 0 : figure->value);
  if (highest < 1 || figures.size() < 2) return {};
  std::string points;
  for (std::size_t i = 0; i < figures.size(); ++i) {
    if (figures[i] != nullptr)
      points += fmt::format("{:.0f},{:.0f} ", 1 + step * static_cast<double>(i),
                            1 + height * (1 - std::max(figures[i]->value, 0.0) / highest));
  }
  return entry(
      markup(R"(<svg width="{:.0f}" height="{:.0f}" aria-hidden="true"><polyline points="{}"/></svg>)",
             2 + step * static_cast<double>(figures.size() - 1), height + 2, trim(points)));
}

// What each row stands for, since a name may say little.
Table setup_table(const Result& result) {
  Table table = Table::with_columns({{{"tracer"}}, {{"set-up"}}});
  table.section_heading = "scenario";
  table.sections.clear();
  for (const ScenarioRows& rows : scenario_rows(result)) {
    table.sections.push_back({rows.scenario});
    for (const std::string& tracer : rows.tracers) {
      const auto cell = std::ranges::find_if(result.cells, [&](const Cell& one) {
        return one.scenario == rows.scenario && one.tracer == tracer;
      });
      if (cell == result.cells.end()) continue;
      const std::string_view prefix = cell->is_control() ? "workload." : "tracer.";
      Strings settings;
      for (const auto& [key, value] : cell->setup) {
        if (key.starts_with(prefix)) settings.push_back(key.substr(prefix.size()) + " = " + value);
      }
      table.add({{tracer}, {.text = join(settings, ", "), .form = Table::Entry::Form::code}});
    }
  }
  return table;
}

}  // namespace

Markup trends_section(const Result& result) {
  const std::vector<KernelSeries> all = series_of(result);
  Markup tables;
  for (const TrendMetric& metric : all.empty() ? std::vector<TrendMetric>() : trend_metrics(result)) {
    const std::string legend = *metric.legend == '\0' ? describe_estimates(result) : metric.legend;
    tables +=
        disclosure(metric.marks_steps, metric.title, metric.marks_steps ? "in " + cost_unit(*all[0][0]) : "",
                   markup(R"(<p class="note">{}</p>{})", legend,
                          render_table(trend_table(result, metric, all, sparkline), "trend")));
  }
  if (!all.empty())
    tables += disclosure(false, "The workloads and tracers", "", render_table(setup_table(result), "steps"));
  return tables;
}

Markup steps_section(const Result& result) {
  Markup tables;
  for (const StepsToKernel& steps : steps_by_kernel(result)) {
    const Markup changes = steps.changes.empty()
                               ? Markup()
                               : markup(R"(<p class="note">Bearing on all code: {}</p>)", steps.changes);
    tables += disclosure(false, steps.title, count_of(steps.steps.size(), "step"),
                         markup("{}{}", changes, render_table(step_table(steps), "steps")));
  }
  return tables.empty() ? tables : markup(R"(<p class="note">{}</p>{})", steps_legend, tables);
}

}  // namespace tracegate::html
