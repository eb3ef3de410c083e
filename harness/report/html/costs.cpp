#include <algorithm>

#include "report/figures.h"
#include "report/html/sections.h"
#include "report/readings.h"

namespace tracegate::html {
namespace {

// A longer table is folded away, unless it has a failure.
constexpr std::size_t most_open_cells = 20;

std::string counts_of(const Cell& cell, const KernelRun& kernel) {
  Strings parts;
  for (const Reading& reading : brief_readings_of(cell, kernel))
    parts.push_back(reading.name + " " + reading.value);
  return join(parts, "; ");
}

Markup kernel_costs(const Result& result, const KernelRun& kernel) {
  Markup rows;
  std::size_t count = 0;
  bool has_failure = false;
  const std::string* scenario = nullptr;
  for (const Cell& cell : result.cells) {
    if (cell.kernel != kernel.label) continue;
    if (scenario == nullptr || *scenario != cell.scenario) {
      scenario = &cell.scenario;
      rows += markup("<tbody><tr><th scope=\"rowgroup\" colspan=\"6\">{}</th></tr>\n", cell.scenario);
    }
    const Figures figures = figures_of(result, cell);
    rows +=
        markup(R"(<tr><th scope="row">{}</th><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>)"
               "\n",
               cell.tracer, figures.cost, figures.overhead, figures.change,
               badge(figures.verdict, figures.colour), counts_of(cell, kernel));
    ++count;
    has_failure = has_failure || figures.colour == Colour::red;
  }
  if (count == 0) return {};
  return fill("costs.html", {{"open", {has_failure || count <= most_open_cells ? " open" : ""}},
                             {"kernel", escaped(kernel.label)},
                             {"cells", escaped(count_of(count, "cell"))},
                             {"unit", escaped(cost_unit(kernel))},
                             {"rows", rows}});
}

}  // namespace

Markup costs_section(const Result& result) {
  Markup tables;
  for (const KernelRun& kernel : result.kernels) tables += kernel_costs(result, kernel);
  const bool needs_legend = std::any_of(result.kernels.begin(), result.kernels.end(),
                                        [&](const KernelRun& kernel) { return has_changes(result, kernel); });
  return needs_legend ? tables += markup(R"(<p class="note">{}</p>)", change_legend) : tables;
}

}  // namespace tracegate::html
