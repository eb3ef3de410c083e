#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "base/units.h"
#include "judge/judge.h"
#include "model/names.h"
#include "report/formats.h"
#include "report/programs.h"
#include "report/result/estimates.h"
#include "report/result/explanations.h"
#include "report/result/figures.h"
#include "report/result/readings.h"
#include "report/result/resources.h"
#include "report/result/trends.h"
#include "report/summary.h"
#include "report/table.h"

namespace tracegate {
namespace {

constexpr std::size_t page_width = 120;
// A run of several scenarios with more rows than this gets totals in place of each cell's readings.
constexpr std::size_t most_detailed_rows = 10;

using Kernels = std::span<const KernelRun>;

std::string indented(std::string_view text, std::size_t indent) {
  std::string lines;
  for (const std::string& line : split(text, "\r\n"))
    lines += std::string(indent, ' ') + printable(line) + "\n";
  return lines;
}

std::string dimmed(std::string_view text, const Style& style) {
  std::string lines;
  for (const std::string& line : split(text, "\n"))
    lines += paint(printable(line), Colour::dim, style) + "\n";
  return lines;
}

// Long lists go on in a further line, after a comma or a semicolon.
std::string wrapped(std::string_view text) {
  constexpr std::size_t room = page_width - 4;
  std::string lines;
  for (std::string line : split(text, "\n")) {
    while (line.size() > room) {
      const std::size_t end = std::max(line.rfind(", ", room) + 1, line.rfind("; ", room) + 1);
      if (end == 0) break;
      lines += line.substr(0, end) + "\n";
      line.replace(0, end, "   ");
    }
    lines += line + "\n";
  }
  return lines;
}

std::string render_header(const Result& result, const Style& style) {
  const bool are_many = !series_of(result).empty();
  Table table;
  std::string clock_above;
  for (const KernelRun& kernel : result.kernels) {
    const std::string& release = kernel.environment.release;
    const std::string clock = clock_description(kernel);
    const bool is_repeated = std::exchange(clock_above, clock) == clock && are_many;
    table.add({{kernel.label, Colour::bold},
               {release.empty() ? "-" : release},
               {is_repeated ? "" : clock, kernel.has_emulated_time() ? Colour::yellow : Colour::plain}});
  }
  Strings lines = describe_mitigations(result.kernels);
  if (!result.judged_against.empty()) lines.push_back("Judged against " + result.judged_against);
  return table.render(style) + indented(are_many ? wrapped(join(lines, "\n")) : join(lines, "\n"), 0);
}

// Kernels that do not fit a wide terminal continue in a further block.
std::string render_in_blocks(const Result& result, const Style& style,
                             Table (*build)(const Result&, Kernels)) {
  return render_side_by_side(Kernels(result.kernels), page_width, style,
                             [&](Kernels kernels) { return build(result, kernels); });
}

// A row for each reading that this tracer has on any of the kernels: no heading, its name, then the values.
std::vector<Table::Row> reading_rows(const Result& result, Kernels kernels, const std::string& scenario,
                                     const std::string& tracer) {
  std::vector<Table::Row> rows;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const Cell* const cell = result.find_cell(kernels[i].label, scenario, tracer);
    if (cell == nullptr) continue;
    for (const Reading& reading : readings_of(*cell, kernels[i])) {
      auto row = std::ranges::find_if(rows, [&](const auto& r) { return r[1].text == reading.name; });
      if (row == rows.end()) {
        row = rows.insert(row, {{}, {reading.name}});
        row->resize(2 + kernels.size(), {"-"});
      }
      (*row)[2 + i].text = reading.value;
    }
  }
  return rows;
}

Table readings_table(const Result& result, Kernels kernels) {
  Table table;
  Table::Row labels{{"What was seen", Colour::bold, 2}};
  for (const KernelRun& kernel : kernels) labels.push_back({kernel.label, Colour::bold});
  table.add(labels);
  for (const auto& [scenario, tracers] : scenario_rows(result)) {
    table.add({{scenario, Colour::bold}});
    for (const std::string& tracer : tracers) {
      std::vector<Table::Row> rows = reading_rows(result, kernels, scenario, tracer);
      if (!rows.empty()) rows[0][0].text = "  " + tracer;
      for (const Table::Row& row : rows) table.add(row);
    }
  }
  return table;
}

Table totals_table(const Result& result) {
  Table table({Align::left, Align::right, Align::right, Align::right, Align::right, Align::right});
  table.add({{"What was seen", Colour::bold},
             {"traced cells", Colour::dim},
             {"with an expected count", Colour::dim},
             {"with a bad count", Colour::dim},
             {"events", Colour::dim},
             {"lost", Colour::dim}});
  for (const KernelRun& kernel : result.kernels) {
    std::size_t traced = 0;
    std::size_t checked = 0;
    std::size_t bad = 0;
    Events total;
    for (const Cell& cell : result.cells) {
      if (cell.kernel != kernel.label || cell.outcome != Outcome::measured || cell.is_control()) continue;
      ++traced;
      if (cell.events.expected) ++checked;
      if (count_problem(cell)) ++bad;
      total.seen += cell.events.seen;
      total.lost += cell.events.lost;
      total.lost_is_unknown |= cell.events.lost_is_unknown;
    }
    table.add({{"  " + kernel.label},
               {format_count(traced)},
               {format_count(checked)},
               {format_count(bad), bad > 0 ? Colour::red : Colour::plain},
               {format_count(total.seen)},
               {total.lost_is_unknown && total.lost == 0 ? "unknown" : format_count(total.lost)}});
  }
  return table;
}

// What totals would hide: loss that a scenario allows, its own metrics, and counters that were not fully
// counted.
Table exceptions_table(const Result& result) {
  Table table;
  for (const KernelRun& kernel : result.kernels) {
    std::map<CounterState, Strings> counters;
    for (const Cell& cell : result.cells) {
      if (cell.kernel != kernel.label || cell.outcome != Outcome::measured) continue;
      if (cell.events.lost > 0 && !count_problem(cell)) {
        table.add({{kernel.label},
                   {fmt::format("{}/{} saw {}, which is allowed", cell.scenario, cell.tracer,
                                describe_events(cell.events))}});
      }
      for (const auto& [name, figure] : cell.metrics) {
        if (!cell.declares(name) || !cell.is_control()) continue;
        const std::optional<double> change = cell.judgement.of(name).change;
        table.add(
            {{kernel.label},
             {fmt::format("{}: {} is {} {}{}", cell.scenario, name, format_number(figure.value),
                          unit_on(kernel, figure), change ? " (" + format_change(*change) + ")" : "")}});
      }
      for (const Counter& counter : cell.counters) {
        if (counter.state == CounterState::counted) continue;
        if (!is_one_of(counter.name, counters[counter.state]))
          counters[counter.state].push_back(counter.name);
      }
    }
    for (const auto& [state, names] : counters) {
      table.add({{kernel.label}, {fmt::format("{}: {}", name_of(state), join(names, ", "))}});
    }
  }
  return table;
}

std::string render_costs(const Result& result, const Style& style) {
  if (result.cells.empty()) return "";
  std::string text = render_in_blocks(result, style, cost_table);
  if (needs_change_legend(result)) text += dimmed(change_legend, style);
  text += dimmed(describe_estimates(result), style);
  return text;
}

std::string render_trends(const Result& result, const Style& style) {
  Strings parts;
  for (const TrendMetric& metric : trend_metrics(result)) {
    Strings blocks;
    for (const KernelSeries& series : series_of(result)) {
      blocks.push_back(render_side_by_side(std::span(series), page_width, style, [&](auto kernels) {
        return trend_table(result, metric, std::array{KernelSeries(kernels.begin(), kernels.end())});
      }));
    }
    parts.push_back(paint(metric.title, Colour::bold, style) + "\n" + join(blocks, "\n") +
                    dimmed(*metric.legend == '\0' ? describe_estimates(result) : metric.legend, style));
  }
  for (const StepsToKernel& steps : steps_by_kernel(result)) {
    parts.push_back(
        paint("Steps from " + printable(steps.title), Colour::bold, style) + "\n" +
        indented(wrapped((steps.changes.empty() ? "" : "bearing on all code: " + steps.changes + "\n") +
                         describe_steps(steps)),
                 2));
  }
  if (!result.steps.empty()) parts.back() += dimmed(steps_legend, style);
  return join(parts, "\n");
}

std::string render_priced(const Result& result, const Style& style) {
  Strings parts;
  for (const PricedTable& priced : priced_tables(result))
    parts.push_back(paint(on_one_line(priced.title), Colour::bold, style) + "\n" +
                    render_in_blocks(result, style, priced.build));
  return join(parts, "\n");
}

// All that the tracers saw if the run is small, else totals and exceptions. Empty if nothing was measured.
std::string render_observations(const Result& result, const Style& style) {
  if (std::ranges::count(result.cells, Outcome::measured, &Cell::outcome) == 0) return "";
  const std::vector<ScenarioRows> scenarios = scenario_rows(result);
  std::size_t rows = 0;
  for (const ScenarioRows& scenario : scenarios) rows += scenario.tracers.size();
  if ((scenarios.size() == 1 || rows <= most_detailed_rows) && series_of(result).empty())
    return render_in_blocks(result, style, readings_table);

  return (is_untraced_suite(result) ? "" : totals_table(result).render(style)) +
         exceptions_table(result).render(style, 2) +
         paint("Counters, latencies and functions are in the JSON, and are shown here for a single scenario.",
               Colour::dim, style) +
         "\n";
}

std::string render_programs(const Result& result, const Style& style) {
  const Table table = program_table(result);
  return table.sections.empty()
             ? ""
             : table.render(style) + paint(programs_of_cells_legend, Colour::dim, style) + "\n";
}

std::string render_resources(const Result& result, const Style& style) {
  Strings parts;
  for (const ResourceTable& one : resource_tables(result, 3, 60, result.cells.size() > most_detailed_rows)) {
    std::string& text =
        parts.emplace_back(paint(one.title, Colour::bold, style) + "\n" + one.table.render(style));
    for (const std::string& line : split(one.legend, "\n")) text += paint(line, Colour::dim, style) + "\n";
  }
  return join(parts, "\n");
}

std::string render_remarks(const std::vector<CellRemark>& remarks, const Style& style) {
  std::string text;
  for (const CellRemark& remark : remarks) {
    text += fmt::format("{} {}\n{}", paint(remark.word, remark.colour, style), printable(remark.cells),
                        indented(remark.text, 4));
  }
  return text;
}

std::string render_notes(const Result& result, const Style& style) {
  if (result.notes.empty()) return "";
  return paint("Differences from the baseline", Colour::bold, style) + "\n" +
         indented(join(result.notes, "\n"), 2);
}

std::string render_profiles(const Result& result, const Style& style) {
  const std::string profiles = describe_profiles(result);
  return profiles.empty() ? "" : paint("By function", Colour::bold, style) + "\n" + indented(profiles, 2);
}

// The worst come last, where the eye lands when a run ends.
std::vector<CellRemark> problems_worst_last(const Result& result) {
  std::vector<CellRemark> remarks = problems_of(result);
  // Reversing each run of one status first keeps the order of the table within it.
  for (auto first = remarks.begin(); first != remarks.end();) {
    const auto last =
        std::find_if(first, remarks.end(), [&](const CellRemark& r) { return r.word != first->word; });
    std::reverse(first, last);
    first = last;
  }
  std::reverse(remarks.begin(), remarks.end());
  return remarks;
}

}  // namespace

std::string render_text(const Result& result, const Style& style) {
  const bool has_many = !series_of(result).empty();
  const std::optional<Result> few = has_many ? std::optional(newest_of_each_series(result)) : std::nullopt;
  Strings sections{render_header(result, style),
                   has_many ? render_trends(result, style) : render_costs(result, style),
                   render_priced(result, style),
                   render_observations(result, style),
                   render_programs(result, style),
                   render_resources(few ? *few : result, style),
                   render_profiles(few ? *few : result, style),
                   render_remarks(warnings_of(result), style),
                   render_notes(result, style),
                   render_remarks(improvements_of(result), style),
                   render_remarks(problems_worst_last(result), style),
                   verdict_line(result.verdict, verdict_summary(result), style)};
  std::erase(sections, "");
  return join(sections, "\n");
}

}  // namespace tracegate
