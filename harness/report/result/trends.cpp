#include "report/result/trends.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "arch/architecture.h"
#include "base/units.h"
#include "judge/judge.h"
#include "model/footprint.h"
#include "report/result/estimates.h"
#include "report/result/figures.h"

namespace tracegate {
namespace {

const Metric* if_trusted(const Cell& cell, const Metric* figure) {
  return trend_figure(&cell) == nullptr ? nullptr : figure;
}

template <const char* const* Name>
const Metric* trusted_metric(const Cell& cell) {
  return if_trusted(cell, find_metric(cell.metrics, *Name));
}

const Metric* trusted_cycles(const Cell& cell) {
  return if_trusted(cell, find_estimate(cell, cell.is_control() ? metric::cycles : metric::cycles_overhead));
}

constexpr std::array all_trend_metrics{
    TrendMetric{"Overhead",
                "What a tracer adds to one operation; for 'none' and an untraced scenario, the cost itself.\n"
                "+ and - mark a step from the kernel before, and ! a cell that has failed.",
                [](const Cell& cell) { return trend_figure(&cell); }, true},
    TrendMetric{"Overhead in estimated cycles", "", trusted_cycles},
    TrendMetric{"Cost to a bystander that does the same",
                "What one operation costs more in a process that the tracer is not asked to watch.",
                trusted_metric<&metric::bystander_overhead>},
    TrendMetric{"Cost to a bystander's unrelated system call", "The same for getppid.",
                trusted_metric<&metric::bystander_syscall_overhead>},
    TrendMetric{"Transfers of shared cache lines",
                "For one operation, on several CPUs. It is an upper bound, and not a time.",
                trusted_metric<&metric::line_transfers>},
    TrendMetric{
        "Inflation of the reported latency",
        "The median latency that a tracer reports, over the instructions that the function takes untraced.",
        trusted_metric<&metric::function_latency_inflation>}};

// In five characters or so.
std::string brief_figure(const Metric& figure) {
  if (figure.unit == "x") return fmt::format("{:.2f}x", figure.value);
  const double size = std::abs(figure.value);
  if (size >= 999'500) return fmt::format("{:.3g}M", figure.value / 1e6);
  if (size >= 99'950) return fmt::format("{:.0f}k", figure.value / 1e3);
  if (size >= 9'999.5) return fmt::format("{:.1f}k", figure.value / 1e3);
  // Adding 0 turns -0 into 0.
  return format_number((size < 10 && figure.unit == "transfers/op" ? std::round(figure.value * 10) / 10
                                                                   : std::round(figure.value)) +
                       0.0);
}

Table::Entry trend_entry(const Result& result, const TrendMetric& metric, const Cell* cell) {
  if (cell == nullptr) return {};
  const Metric* const figure = metric.figure(*cell);
  const bool has_failed = figures_of(result, *cell).colour == Colour::red;
  if (figure == nullptr) {
    if (!metric.marks_steps) return {"-", Colour::dim};
    return {has_failed ? (cell->outcome == Outcome::measured ? "invalid" : "error") : "-",
            has_failed ? Colour::red : Colour::dim};
  }
  if (!metric.marks_steps) return {brief_figure(*figure)};
  if (has_failed) return {"!" + brief_figure(*figure), Colour::red};
  const auto step = std::ranges::find_if(result.steps, [&](const TrendStep& one) {
    return one.to == cell->kernel && one.scenario == cell->scenario && one.tracer == cell->tracer;
  });
  if (step == result.steps.end()) return {brief_figure(*figure)};
  const bool has_grown = step->after > step->before;
  return {brief_figure(*figure) + (has_grown ? "+" : "-"), has_grown ? Colour::yellow : Colour::green};
}

std::string name_of_step(const TrendStep& step, const StepsToKernel& all) {
  return step.scenario + (step.tracer == control_tracer ? "" : "/" + step.tracer) +
         (all.title.starts_with(step.from + " to ") ? "" : ", since " + step.from);
}

std::string change_in(const TrendStep& step) {
  return step.before > 0 ? format_change(step.after / step.before - 1) : "new";
}

std::string functions_in(const TrendStep& step) {
  Strings phrases;
  for (const FunctionChange& one : step.functions)
    phrases.push_back(fmt::format("{}{} {}", one.change() < 0 ? "-" : "+",
                                  format_number(std::abs(one.change())), one.function));
  return phrases.empty() ? "not explained; run with --explain" : join(phrases, ", ");
}

}  // namespace

std::vector<TrendMetric> trend_metrics(const Result& result) {
  std::vector<TrendMetric> metrics;
  std::ranges::copy_if(all_trend_metrics, std::back_inserter(metrics), [&](const TrendMetric& one) {
    return one.marks_steps ||
           std::ranges::any_of(result.cells, [&](const Cell& cell) { return one.figure(cell) != nullptr; });
  });
  return metrics;
}

Strings short_labels(const KernelSeries& series) {
  std::vector<Strings> words;
  for (const KernelRun* const kernel : series) words.push_back(split(kernel->label, "-"));
  for (const bool at_end : {false, true}) {
    const auto outer = [&](const Strings& one) { return at_end ? one.back() : one.front(); };
    while (words.size() > 1 && std::ranges::all_of(words, [&](const Strings& one) {
             return one.size() > 1 && outer(one) == outer(words[0]);
           })) {
      for (Strings& one : words) one.erase(at_end ? one.end() - 1 : one.begin());
    }
  }
  Strings labels;
  for (const Strings& one : words) labels.push_back(join(one, "-"));
  return labels;
}

std::string describe_series(const KernelSeries& series) {
  const Architecture* const architecture = find_architecture(series[0]->environment.architecture);
  return architecture != nullptr ? architecture->name : series[0]->environment.architecture;
}

Table trend_table(const Result& result, const TrendMetric& metric, std::span<const KernelSeries> all,
                  TrendSketch sketch) {
  Table table = Table::with_columns({{{"tracer"}}});
  table.section_heading = "scenario";
  table.sections.clear();
  for (const KernelSeries& series : all) {
    std::vector<Table::Column> columns;
    for (const std::string& label : short_labels(series)) columns.push_back({{label}, Align::right});
    if (sketch != nullptr) columns.push_back({{}, Align::left, "sketch"});
    table.add_group(describe_series(series), metric.marks_steps ? cost_unit(*series[0]) : "", columns);
  }
  constexpr const char* untraced = "untraced";
  for (const auto& [scenario, tracers] : scenario_rows(result)) {
    if (metric.figure != trusted_metric<&metric::line_transfers> && repeats_on_several_cpus(result, scenario))
      continue;
    const std::string title = tracers.size() == 1 ? untraced : scenario;
    for (const std::string& tracer : tracers) {
      Table::Row row{{tracers.size() == 1 ? scenario : tracer}};
      bool is_shown = metric.marks_steps;
      for (const KernelSeries& series : all) {
        std::vector<const Metric*> figures;
        for (const KernelRun* const kernel : series) {
          const Cell* const cell = result.find_cell(kernel->label, scenario, tracer);
          row.push_back(trend_entry(result, metric, cell));
          figures.push_back(cell == nullptr ? nullptr : metric.figure(*cell));
          is_shown |= figures.back() != nullptr;
        }
        if (sketch != nullptr) row.push_back(sketch(figures));
      }
      if (!is_shown) continue;
      if (table.sections.empty() || table.sections.back().title != title) table.sections.push_back({title});
      table.add(row);
    }
  }
  return table;
}

std::vector<StepsToKernel> steps_by_kernel(const Result& result) {
  std::vector<StepsToKernel> all;
  for (const KernelSeries& series : series_of(result)) {
    for (std::size_t i = 1; i < series.size(); ++i) {
      StepsToKernel one{series[i - 1]->label + " to " + series[i]->label, join(series[i]->changes, "; ")};
      for (const TrendStep& step : result.steps) {
        if (step.to == series[i]->label) one.steps.push_back(&step);
      }
      if (!one.steps.empty()) all.push_back(std::move(one));
    }
  }
  return all;
}

Table step_table(const StepsToKernel& steps) {
  Table table = Table::with_columns({{{"cell"}},
                                     {{"before"}, Align::right},
                                     {{"after"}, Align::right},
                                     {{"change"}, Align::right},
                                     {{"functions"}},
                                     {{"options"}}});
  for (const TrendStep* const step : steps.steps) {
    table.add({{name_of_step(*step, steps)},
               {format_number(std::round(step->before))},
               {format_number(std::round(step->after))},
               {change_in(*step), step->after > step->before ? Colour::yellow : Colour::green},
               {.text = functions_in(*step), .form = Table::Entry::Form::code},
               {join(step->options, ", ")}});
  }
  return table;
}

std::string describe_steps(const StepsToKernel& steps) {
  std::string text;
  for (const TrendStep* const step : steps.steps) {
    text += fmt::format("{}: {}, {} -> {}\n  {}\n", name_of_step(*step, steps), change_in(*step),
                        format_number(std::round(step->before)), format_number(std::round(step->after)),
                        functions_in(*step));
    if (!step->options.empty()) text += "  config: " + join(step->options, ", ") + "\n";
  }
  return text;
}

Result newest_of_each_series(const Result& result) {
  Strings labels;
  for (const KernelSeries& series : series_of(result)) labels.push_back(series.back()->label);
  Result few = result;
  if (labels.empty()) return few;
  std::erase_if(few.kernels, [&](const KernelRun& kernel) { return !is_one_of(kernel.label, labels); });
  std::erase_if(few.cells, [&](const Cell& cell) { return !is_one_of(cell.kernel, labels); });
  return few;
}

}  // namespace tracegate
