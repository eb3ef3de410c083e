// Whether --explain tells the whole cost, and what it costs.

#include <fmt/format.h>

#include <chrono>
#include <cmath>

#include "base/units.h"
#include "markdown.h"
#include "model/stacks.h"
#include "parts.h"
#include "tool.h"

namespace tracegate::bench {
namespace {

struct Shares {
  double gap = 0;
  double unattributed = 0;
  double disturbance = 0;
};

struct TimedRun {
  Result result;
  double seconds = 0;
};

TimedRun run_suite(const Strings& options) {
  const auto start = std::chrono::steady_clock::now();
  Result result =
      run(Strings{"--no-baseline", "--kernel", kernels().back(), source_file("scenarios")} + options);
  return {std::move(result), std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
}

void print_accuracy(const Result& plain, const Result& explained) {
  std::map<std::string, Shares> worst;
  for (const Cell& cell : explained.cells) {
    const double cost = value_of(cell, metric::cost);
    const double plain_cost =
        value_of(*plain.find_cell(cell.kernel, cell.scenario, cell.tracer), metric::cost);
    Costs functions = cell.profile.functions;
    Shares& shares = worst[cell.scenario];
    shares = {std::max(shares.gap, std::abs(total_of(functions) / cost - 1)),
              std::max(shares.unattributed, functions[unattributed] / cost),
              std::max(shares.disturbance, std::abs(cost / plain_cost - 1))};
  }
  MarkdownTable table(
      {"Scenario", ">Sum of functions against cost", ">Unattributed", ">Cost moved by `--explain`"});
  for (const auto& [scenario, shares] : worst) {
    table.add(
        {scenario, format_percent(shares.gap), format_percent(shares.unattributed),
         format_percent(shares.disturbance)},
        {"1%, 1%, 0.1%", shares.gap <= 0.01 && shares.unattributed < 0.01 && shares.disturbance <= 0.001});
  }
  print_paragraph("The worst cell of each scenario, over all tracers.");
  table.print();
}

}  // namespace

void explaining() {
  run({"--no-baseline", "--kernel", kernels().back(), "--tracer", control_tracer, scenario_file("read")});
  const auto [plain_result, plain] = run_suite({});
  const auto [explained_result, explained] = run_suite({"--explain"});
  MarkdownTable table({"What", ">Measured"});
  table.add({"The shipped suite on " + kernels().back(), format_number(plain) + " s"});
  table.add({"With `--explain`", format_number(explained) + " s"});
  table.add({"Ratio", format_number(explained / plain) + "x"}, {"at most 2x", explained <= 2 * plain});
  table.print();
  print_accuracy(plain_result, explained_result);
}

}  // namespace tracegate::bench
