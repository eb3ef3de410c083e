// Google Benchmark's JSON, which its compare.py and Bencher read. A cell is one run, as in benchfmt.cpp.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "judge/baseline/baseline_cell.h"
#include "model/names.h"
#include "report/formats.h"
#include "report/numbers.h"
#include "report/table.h"

namespace tracegate {
namespace {

using Json = nlohmann::ordered_json;

double rounded(double value) {
  return std::stod(plain_number(value));
}

// The format knows no unit but time. The name says what else a figure is, which also keeps a reader from
// pairing it with a real time.
std::string gbench_name(const KernelRun& kernel, const Cell& cell) {
  const char* const suffix = kernel.clock == Clock::instructions ? "/instructions"
                             : kernel.has_emulated_time()        ? "/emulated"
                                                                 : "";
  return on_one_line(cell.path()) + suffix;
}

Json describe_run(const KernelRun& kernel, const Cell& cell, std::size_t index) {
  const std::string name = gbench_name(kernel, cell);
  const double cost = rounded(cell.metrics.at(metric::cost).value);
  std::string label = cost_unit(kernel);
  if (cell.events.lost > 0) label += fmt::format("; lost {}", count_of(cell.events.lost, "event"));
  Json run = {{"name", name},
              {"family_index", index},
              {"per_family_instance_index", 0},
              {"run_name", name},
              {"run_type", "iteration"},
              {"repetitions", 1},
              {"repetition_index", 0},
              {"threads", 1},
              {"iterations", cell.operations},
              {"real_time", cost},
              {"cpu_time", cost},
              {"time_unit", "ns"},
              {"label", label}};
  for (const auto& [metric_name, figure] : cell.metrics) {
    if (metric_name != metric::cost) run.emplace(on_one_line(metric_name), rounded(figure.value));
  }
  if (cell.events.lost > 0) run.emplace("lost_events", cell.events.lost);
  return run;
}

}  // namespace

std::string render_gbench(const Result& result, const Style& /*style*/) {
  // Bencher needs `caches`. Members of our own are strings, as Google Benchmark's custom context is.
  Json context = {{"date", on_one_line(result.created)},
                  {"executable", "tracegate"},
                  {"caches", Json::array()},
                  {"tracegate_version", on_one_line(result.tool_version)},
                  {"verdict", name_of(result.verdict)}};
  for (const KernelRun& kernel : result.kernels) {
    context["release " + on_one_line(kernel.label)] = on_one_line(kernel.environment.release);
  }

  Json runs = Json::array();
  for (const Cell& cell : result.cells) {
    // A run with `error_occurred` must still have a time, and compare.py would show its 0 as a gain of 100%.
    if (const auto unfit = unfit_as_baseline(cell)) {
      context["left out " + on_one_line(cell.path())] = on_one_line(*unfit);
    } else {
      runs.push_back(describe_run(result.kernel(cell.kernel), cell, runs.size()));
    }
  }
  return Json{{"context", context}, {"benchmarks", runs}}.dump(2) + "\n";
}

}  // namespace tracegate
