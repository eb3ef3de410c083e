// Whether --explain tells the whole cost, and what it costs.

#include <fmt/core.h>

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

Strings on_all_kernels() {
  Strings arguments{"--no-baseline", source_file("scenarios")};
  for (const std::string& kernel : kernels()) arguments.push_back("--kernel=" + kernel);
  return arguments;
}

double seconds_for(const Strings& arguments) {
  const auto start = std::chrono::steady_clock::now();
  run(arguments);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

void explanation_accuracy() {
  const Result plain = run(on_all_kernels());
  const Result explained = run(on_all_kernels() + Strings{"--explain"});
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
  MarkdownTable table({"Scenario", ">Sum of functions against cost", ">Unattributed",
                       ">Cost moved by `--explain`", "Target", "Met"});
  for (const auto& [scenario, shares] : worst) {
    table.add({scenario, format_percent(shares.gap), format_percent(shares.unattributed),
               format_percent(shares.disturbance), "1%, 1%, 0.1%",
               met(shares.gap <= 0.01 && shares.unattributed < 0.01 && shares.disturbance <= 0.001)});
  }
  print_paragraph("The worst cell of each scenario, over both kernels and all tracers.");
  table.print();
}

void explanation_speed() {
  const Strings arguments{"--no-baseline", "--kernel", kernels().back(), source_file("scenarios")};
  run({"--no-baseline", "--kernel", kernels().back(), "--tracer", control_tracer, scenario_file("read")});
  const double plain = seconds_for(arguments);
  const double explained = seconds_for(arguments + Strings{"--explain"});
  MarkdownTable table({"What", ">Measured", "Target", "Met"});
  table.add({"The shipped suite on " + kernels().back(), format_number(plain) + " s", "", ""});
  table.add({"With `--explain`", format_number(explained) + " s", "", ""});
  table.add({"Ratio", format_number(explained / plain) + "x", "at most 2x", met(explained <= 2 * plain)});
  table.print();
}

}  // namespace tracegate::bench
