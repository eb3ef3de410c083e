#include <algorithm>

#include "report/result/figures.h"
#include "report/result/html/sections.h"

namespace tracegate::html {
namespace {

// A longer table is folded away, unless it has a failure.
constexpr std::size_t most_open_cells = 20;

Markup kernel_costs(const Result& result, const KernelRun& kernel) {
  std::size_t count = 0;
  bool has_failure = false;
  for (const Cell& cell : result.cells) {
    if (cell.kernel != kernel.label) continue;
    ++count;
    has_failure = has_failure || figures_of(result, cell).colour == Colour::red;
  }
  if (count == 0) return {};
  return disclosure(has_failure || count <= most_open_cells, kernel.label,
                    count_of(count, "cell") + ", in " + cost_unit(kernel),
                    render_table(cost_table_with_counts(result, kernel), "costs"));
}

}  // namespace

Markup costs_section(const Result& result) {
  Markup tables;
  for (const KernelRun& kernel : result.kernels) tables += kernel_costs(result, kernel);
  return needs_change_legend(result) ? tables += markup(R"(<p class="note">{}</p>)", change_legend) : tables;
}

}  // namespace tracegate::html
