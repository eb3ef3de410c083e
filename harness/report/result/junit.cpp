#include <fmt/core.h>

#include "base/units.h"
#include "judge/judge.h"
#include "model/names.h"
#include "report/formats.h"
#include "report/junit_writer.h"
#include "report/result/explanations.h"
#include "report/result/figures.h"
#include "report/result/readings.h"

namespace tracegate {
namespace {

using namespace junit;

std::string describe_metric(const std::string& name, const Metric& figure, const MetricChange& judged) {
  std::string line = fmt::format("{}: {} {}", name, format_number(figure.value), figure.unit);
  if (judged.baseline) line += ", baseline " + format_number(*judged.baseline);
  if (judged.expected) line += ", at this speed " + format_number(*judged.expected);
  if (judged.change) line += ", change " + format_change(*judged.change);
  if (judged.tolerance) line += ", tolerance " + format_percent(*judged.tolerance);
  return line;
}

std::string describe_cell(const Cell& cell, const KernelRun& kernel) {
  Strings lines{fmt::format("status: {}", name_of(cell.judgement.status))};
  if (cell.judgement.status == Status::pass && !cell.judgement.reason.empty())
    lines.push_back(cell.judgement.reason);
  if (kernel.has_emulated_time()) lines.push_back(clock_description(kernel));
  if (!cell.is_control()) lines.push_back("events: " + describe_events(cell.events));
  if (count_problem(cell)) {
    lines.emplace_back("the figures are invalid, since the count failed");
  } else {
    for (const auto& [name, figure] : cell.metrics)
      lines.push_back(describe_metric(name, figure, cell.judgement.of(name)));
  }
  for (const Counter& counter : cell.counters) {
    if (counter.state == CounterState::counted) continue;
    lines.push_back(fmt::format("{}{}: {}", metric::counter_prefix, counter.name, name_of(counter.state)));
  }
  for (const std::string& warning : cell.warnings) lines.push_back("warning: " + warning);
  return join(lines, "\n");
}

void add_cell(pugi::xml_node suite, const Result& result, const Cell& cell) {
  // GitLab drops cases that share a name, whatever their class.
  pugi::xml_node test = add_case(suite, cell.kernel + "." + cell.scenario, cell.path());
  const std::string_view status = name_of(cell.judgement.status);
  if (result.fails_gate(cell)) {
    add_problem(test, "failure", status, explained_reason(result, cell));
  } else if (cell.judgement.status == Status::error) {
    add_problem(test, "error", status, cell.judgement.reason);
  } else if (cell.judgement.status == Status::unsupported || cell.judgement.status == Status::inconclusive) {
    add_skip(test, fmt::format("{}: {}", status, cell.judgement.reason));
  }
  if (cell.outcome == Outcome::measured) {
    add_output(test, describe_cell(cell, result.kernel(cell.kernel)));
  }
}

}  // namespace

std::string render_junit(const Result& result, const Style& /*style*/) {
  return render_suites(result.kernels, result.verdict, result.reason,
                       [&](pugi::xml_node suite, const KernelRun& kernel) {
                         for (const Cell& cell : result.cells) {
                           if (cell.kernel == kernel.label) add_cell(suite, result, cell);
                         }
                       });
}

}  // namespace tracegate
