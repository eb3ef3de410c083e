// What the gate must notice, and what it must not count.

#include <fmt/format.h>

#include "base/units.h"
#include "markdown.h"
#include "model/names.h"
#include "parts.h"
#include "tool.h"

namespace tracegate::bench {
namespace {

Strings judge_parameters(const std::string& kernel, const std::string& scenario, const std::string& before,
                         const std::string& after) {
  const TempFolder baselines;
  const auto control = [&](const std::string& parameters, Strings options) {
    if (!parameters.empty()) options.push_back("--append=" + parameters);
    return run(options + Strings{"--kernel", kernel, "--tracer", control_tracer, "--baseline",
                                 baselines.path(), scenario_file(scenario)});
  };
  const double old_cost = value_of(control(before, {"--save-baseline"}).cells.at(0), metric::cost);
  const Result result = control(after, {});
  const double cost = value_of(result.cells.at(0), metric::cost);
  return {kernel,
          scenario,
          fmt::format("`{}` against {}", after, before.empty() ? "stock" : "`" + before + "`"),
          format_number(old_cost),
          format_number(cost),
          fmt::format("{} ({})", signed_number(cost - old_cost), signed_percent(cost / old_cost - 1)),
          std::string(name_of(result.verdict))};
}

}  // namespace

void planted_regressions() {
  MarkdownTable table({"Kernel", "Scenario", "Change", ">Baseline", ">Cost", ">Growth", "Verdict"});
  const auto add = [&](const Strings& row) { table.add(row, {"failed", row.back() == "fail"}); };
  for (const std::string& kernel : kernels()) {
    add(judge_parameters(kernel, "open", "", "init_on_free=1"));
    add(judge_parameters(kernel, "getppid", "pti=off", "pti=on"));
  }
  print_paragraph("Instructions for one untraced operation, at the shipped tolerances.");
  table.print();
}

void idle_time() {
  constexpr double sleep_ns = 100'000;
  MarkdownTable table({"Kernel", ">Cost (instructions)", ">Latency p50 (virtual ns)"});
  for (const std::string& kernel : kernels()) {
    const Result result =
        run({"--kernel", kernel, "--no-baseline", "--tracer", control_tracer, scenario_file("sleep")});
    const double cost = value_of(result.cells.at(0), metric::cost);
    const double latency = value_of(result.cells.at(0), metric::latency_p50);
    table.add({kernel, format_number(cost), format_number(latency)},
              {"cost under a tenth of the sleep", cost < sleep_ns / 10 && latency >= sleep_ns});
  }
  print_paragraph("One sleep of 100,000 ns.");
  table.print();
}

}  // namespace tracegate::bench
