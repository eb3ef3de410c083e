// Whether an arm64 guest repeats as well as an x86-64 one, and how much longer it takes.

#include <fmt/format.h>

#include <cmath>

#include "base/median.h"
#include "base/units.h"
#include "markdown.h"
#include "parts.h"
#include "tool.h"

namespace tracegate::bench {

void reruns_on_arm64() {
  constexpr unsigned runs = 3;
  MarkdownTable table({"Scenario", ">Widest spread of a cost", ">Seconds", ">On x86-64"});
  for (const std::string name : {"getppid", "read", "open"}) {
    std::map<std::string, std::vector<double>> costs;
    std::map<std::string, std::vector<double>> seconds;
    for (unsigned i = 0; i < runs; ++i) {
      for (const std::string& kernel : Strings{arm64_kernel, kernels().back()}) {
        const auto start = std::chrono::steady_clock::now();
        const Result result = run({"--kernel", kernel, "--no-baseline", scenario_file(name)});
        seconds[kernel].push_back(
            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
        if (kernel != arm64_kernel) continue;
        for (const Cell& cell : result.cells) costs[cell.tracer].push_back(value_of(cell, metric::cost));
      }
    }
    double spread = 0;
    for (const auto& [tracer, all] : costs)
      spread = std::max(spread, std::ranges::max(all) / std::ranges::min(all) - 1);
    const double own = median_of(seconds[arm64_kernel]);
    const double usual = median_of(seconds[kernels().back()]);
    table.add(
        {"`" + name + "`", fmt::format("{:.3f}%", 100 * spread), format_number(own), format_number(usual)},
        {"within 0.1%, in twice the time", spread <= 0.001 && own <= 2 * usual});
  }
  print_paragraph(fmt::format("{} runs of each, with its four tracers. Times are medians.", runs));
  table.print();
}

}  // namespace tracegate::bench
