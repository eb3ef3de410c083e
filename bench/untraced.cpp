// The untraced cost of each built-in against a bare C loop, and experiments on what sets the two apart.

#include <fmt/format.h>

#include <cmath>

#include "bare.h"
#include "base/units.h"
#include "markdown.h"
#include "parts.h"
#include "tool.h"

namespace tracegate::bench {
namespace {

// Changes one side of the comparison.
struct Experiment {
  std::string description;
  double cost = 0;
  bool changes_tracegate = false;  // else the bare loop
};

// The difference between a short run and a long one leaves out the program's start and end.
double fork_as_command(const std::string& kernel) {
  const TempFolder folder;
  const auto cost = [&](int forks) {
    const fs::path scenario = folder.path() / "bare.toml";
    write_file_atomically(scenario, fmt::format("[workload]\ncommand = ['{}', '{}']\n",
                                                join(bare_loop("fork"), "', '"), forks));
    return value_of(run({"--kernel", kernel, "--no-baseline", scenario}).cells.at(0), metric::cost);
  };
  return (cost(600) - cost(100)) / 500;
}

double sleep_in_whole_guest(const std::string& kernel) {
  // Output waits in a file, or the agent's work of passing it on would be counted.
  const char* const script = R"("$@" >/tmp/figures && cat /tmp/figures)";
  const auto count = [&](const char* batches) {
    const Strings counted{"sh", "-c", script, "sh", built_file("bench/count-guest")};
    return in_guest(kernel, counted + bare_loop("sleep") + Strings{batches});
  };
  const Figures few = count("1000");
  const Figures many = count("4000");
  return (many.at("executed") - few.at("executed")) / (many.at("operations") - few.at("operations"));
}

std::vector<Experiment> experiments(const std::string& kernel, const std::string& workload,
                                    const Figures& bare) {
  if (workload == "fork")
    return {{"tracegate on the bare loop's own process, as a `command`", fork_as_command(kernel), true}};
  if (workload == "open") {
    const Figures burst = in_guest(kernel, bare_loop(workload) + Strings{"40"});
    return {{"Bare loop, its own CPU time only", bare.at("cpu")},
            {"Bare loop, 2,000 opens (one round) instead of 100,000", burst.at("mean")}};
  }
  if (workload == "page-fault") {
    return {{"Bare loop with its pages below all other mappings",
             in_guest(kernel, bare_loop("page-fault-lowest")).at("mean")}};
  }
  if (workload == "pipe") return {{"Bare loop, its cheapest batch", bare.at("least")}};
  if (workload == "sleep") return {{"Bare loop, all that the guest executes", sleep_in_whole_guest(kernel)}};
  return {};
}

}  // namespace

void untraced_cost() {
  MarkdownTable costs({"Kernel", "Workload", ">tracegate", ">Bare mean", ">Bare median", ">Difference"});
  MarkdownTable causes({"Kernel", "Workload", "Experiment", ">Instructions", ">Difference"});
  for (const std::string& kernel : kernels()) {
    const Result result =
        run({"--kernel", kernel, "--no-baseline", "--tracer", control_tracer, source_file("scenarios")});
    for (const Cell& cell : result.cells) {
      const std::string workload = cell.setup.at("workload.builtin");
      const double cost = value_of(cell, metric::cost);
      const Figures bare = in_guest(kernel, bare_loop(workload));
      // The loop's clock runs on while the CPU idles.
      const bool idles = workload == "sleep";
      const double reference = bare.at(idles ? "cpu" : "mean");
      costs.add(
          {kernel, workload, format_number(cost), format_number(reference) + (idles ? " (CPU time)" : ""),
           idles ? "-" : format_number(bare.at("median")), signed_number(cost - reference)},
          {"within 10", std::abs(cost - reference) <= 10});
      for (const Experiment& experiment : experiments(kernel, workload, bare)) {
        const double difference =
            experiment.changes_tracegate ? experiment.cost - reference : cost - experiment.cost;
        causes.add({kernel, workload, experiment.description, format_number(experiment.cost),
                    signed_number(difference)});
      }
    }
  }
  print_paragraph("Instructions for one operation. The difference is tracegate's figure less the bare mean.");
  costs.print();
  print_paragraph("Each experiment changes one side, and shows the difference that is then left.");
  causes.print();
}

}  // namespace tracegate::bench
