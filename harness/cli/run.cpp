#include <fmt/format.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/bisect.h"
#include "cli/commands.h"
#include "cli/references.h"
#include "cli/results.h"
#include "cli/sharding.h"
#include "cli/terminal.h"
#include "judge/judge.h"
#include "judge/statistics/round_noise.h"
#include "model/matrix_size.h"
#include "report/summary.h"
#include "run/matrix.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

// From words such as "read/none=10%".
std::map<std::string, double> choose_planted(const Options& options, const Matrix& matrix) {
  constexpr double most_percent = 1000;
  Strings known;
  for (const Scenario& scenario : matrix.scenarios) {
    if (scenario.workload.builtin.empty()) continue;
    for (const TracerSpec& tracer : scenario.tracers) known.push_back(scenario.name + "/" + tracer.name);
  }
  std::map<std::string, double> planted;
  for (const std::string& word : options.plant) {
    const std::size_t equals = word.rfind('=');
    const auto share = equals == std::string::npos ? std::nullopt : parse_quantity(word.substr(equals + 1));
    if (!share || share->unit != "%" || share->number == 0 || share->number > most_percent) {
      throw InputError(fmt::format("--plant: '{}' is not like read/none=10%, with at most 1000%", word));
    }
    const std::string cell = word.substr(0, equals);
    if (!is_one_of(cell, known)) {
      throw InputError(fmt::format("--plant: '{}' is no cell of a built-in workload{}", cell,
                                   known.empty() ? "" : "; " + suggest(cell, known)));
    }
    for (const KernelChoice& kernel : matrix.kernels) {
      if (kernel.clock != Clock::wall) throw InputError("--plant needs the wall clock");
    }
    planted[cell] = share->number / 100;
  }
  return planted;
}

std::set<Clock> explained_clocks(const Options& options) {
  if (options.explain) return {Clock::instructions, Clock::wall};
  if (options.save_baseline) return {Clock::instructions};
  return {};
}

Result measure_and_judge(Matrix matrix, const References& references, const Options& options) {
  for (const Baseline& baseline : references.baselines) {
    for (const BaselineCell& cell : baseline.cells) {
      if (baseline.clock == Clock::instructions && hides_overhead(cell.setup, cell.metrics))
        matrix.profiled.insert(fmt::format("{}/{}/{}", baseline.label, baseline.scenario, cell.tracer));
    }
  }
  std::optional<Shard> shard;
  if (!options.shard.empty()) shard = cut_to_shard(matrix, choose_shard(options), references);
  Progress progress;
  const auto show = [&](const Cell& cell, std::size_t done, std::size_t total, bool has_figures) {
    progress.show(fmt::format("[{}/{}] {}{} under {} on {}", done, total, has_figures ? "explaining " : "",
                              cell.scenario, cell.tracer, cell.kernel));
  };
  Result result =
      run_matrix(matrix, choose_settings(options, progress.notifier()), show, [&](Result& measured) {
        if (!measured.shard) measured.shard = shard;
        if (!options.against.empty()) return judge_against_reference(measured, options.strict);
        if (shard) return judge(measured, references_within(*shard, measured), options.strict);
        judge(measured, references, options.strict);
      });
  sign(result, options);
  return result;
}

}  // namespace

int run_command(const Options& options) {
  Matrix matrix{choose_kernels(options),   choose_scenarios(options), options.carry,
                explained_clocks(options), options.footprint,         choose_sampling(options)};
  check_matrix_size(matrix.kernels.size() * matrix.cells_per_kernel(), "cells");
  matrix.planted = choose_planted(options, matrix);
  matrix.rate = choose_rate(options);
  if (std::ranges::count(matrix.kernels, Clock::instructions, &KernelChoice::clock) > 0) {
    matrix.machine = choose_machine(options);
    matrix.is_machine_chosen = !options.machine.empty();
  } else if (!options.machine.empty()) {
    throw InputError("--machine prices what a guest counts: it needs one, such as --kernel debian:6.12");
  }
  const References references = load_references(options, matrix);
  const fs::path out = options.out_folder();
  require_writable(out);
  if (options.save_baseline) require_writable(options.baseline_folder());
  if (options.bisect) require_kernels_at_hand(matrix.kernels);

  const Result result = options.slurm ? run_through_slurm(matrix, references, options)
                                      : measure_and_judge(matrix, references, options);
  // The text report has them itself.
  if (options.format != "text") {
    for (const CellRemark& remark : machine_warnings_of(result)) tell("warning: " + remark.text);
  }
  publish(result, options.format, out);
  if (interrupt_signal() != 0) throw Interrupted();
  // Also under Slurm: each shard has tried to save its own, but only its log tells how that went.
  if (options.save_baseline) save_baselines(result, options);
  return options.bisect ? bisect_exit_code(result, options) : exit_code_of(result.verdict);
}

}  // namespace tracegate
