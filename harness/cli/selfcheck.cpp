#include <fmt/format.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "model/documents.h"
#include "report/selfcheck_text.h"
#include "run/selfcheck.h"

namespace tracegate {
namespace {

Matrix choose_matrix(Options options) {
  options.clock = "wall";
  Matrix matrix{
      .kernels = choose_kernels(options), .carried = options.carry, .sampling = choose_sampling(options)};
  if (matrix.kernels.size() > 1) throw InputError("selfcheck takes one --kernel");
  if (options.arguments.empty()) {
    matrix.scenarios = selfcheck_scenarios();
    select_tracers(matrix.scenarios, options.tracers);
  } else {
    matrix.scenarios = choose_scenarios(options);
  }
  // A budget that is broken anyway would count as a false alarm.
  for (Scenario& scenario : matrix.scenarios) {
    for (TracerSpec& tracer : scenario.tracers) tracer.rules.max_overhead = {};
  }
  return matrix;
}

Selfcheck check(const Options& options) {
  Progress progress;
  const RunSettings settings = choose_settings(options, progress.notifier());
  std::string stage;
  const CellProgress show = [&](const Cell& /*starting*/, std::size_t done, std::size_t total,
                                bool /*has_figures*/) {
    progress.show(fmt::format("[{}/{}] {}", done, total, stage));
  };
  return run_selfcheck(
      choose_matrix(options), options.runs,
      [&](const Matrix& matrix, const auto& judge) { return run_matrix(matrix, settings, show, judge); },
      [&](const std::string& next) {
        stage = next;
        progress.log(stage);
      });
}

}  // namespace

int selfcheck_command(const Options& options) {
  const Selfcheck selfcheck = check(options);
  print(options.format == "json" ? selfcheck_to_json(selfcheck)
                                 : render_selfcheck(selfcheck, output_style()));
  return exit_code::pass;
}

}  // namespace tracegate
