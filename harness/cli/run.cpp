#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/references.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "judge/bisection.h"
#include "judge/judge.h"
#include "judge/statistics/round_noise.h"
#include "model/matrix_size.h"
#include "report/summary.h"
#include "run/matrix.h"
#include "run/shards.h"
#include "run/slurm.h"
#include "sys/waiting.h"
#include "target/guest/qemu.h"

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

ShardChoice choose_shard(const Options& options) {
  const std::size_t slash = options.shard.find('/');
  const std::uint64_t index = parse_unsigned(options.shard.substr(0, slash)).value_or(0);
  const std::uint64_t count = parse_unsigned(options.shard.substr(slash + 1)).value_or(0);
  if (slash == std::string::npos || index == 0 || index > count || count > UINT32_MAX) {
    throw InputError(fmt::format("--shard: '{}' is not like 2/4; shards count from 1", options.shard));
  }
  return {static_cast<unsigned>(index), static_cast<unsigned>(count)};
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

// What follows `run`, less the options that are about the whole and not about a shard.
Strings shard_arguments(const Strings& typed) {
  const Strings flags{"--slurm", "--bisect"};
  const Strings with_values{"--shards", "--slurm-option", "--out", "--format"};
  const auto divider = std::ranges::find(typed, "--");
  Strings kept;
  for (auto word = std::ranges::find(typed, "run") + 1; word < divider; ++word) {
    const std::string name = word->substr(0, word->find('='));
    if (!is_one_of(name, flags) && !is_one_of(name, with_values)) kept.push_back(*word);
    if (is_one_of(*word, with_values) && word + 1 < divider) ++word;
  }
  kept.insert(kept.end(), divider, typed.end());
  return kept;
}

// Stands in for one that Ctrl-C cut short. Its cells are in error.
ShardFile unfinished_shard(Matrix matrix, const ShardChoice& choice, const References& references,
                           const Options& options) {
  const Shard shard = cut_to_shard(matrix, choice, references);
  Result result = unmeasured_result(matrix);
  result.shard = shard;
  result.strict = options.strict;
  sign(result, options);
  return {fmt::format("shard {}/{}", choice.index, choice.count), std::move(result)};
}

// Has Slurm run this very command in shards, and merges them.
Result run_through_slurm(const Matrix& matrix, const References& references, const Options& options) {
  // Bad input is refused here, and not three times on every node.
  choose_settings(options, tell);
  constexpr std::size_t most_by_default = 100;
  const std::size_t shards =
      std::min(count_shares(matrix), options.shards > 0 ? options.shards : most_by_default);
  SlurmRun run{shard_arguments(options.typed), static_cast<unsigned>(shards),
               fs::absolute(options.out_folder()) / "slurm-shards"};
  if (std::ranges::count(matrix.kernels, Clock::wall, &KernelChoice::clock) > 0)
    run.sbatch_options.emplace_back("--exclusive");
  append(run.sbatch_options, options.slurm_options);
  // Here, since nodes often have no way to the archive.
  for (const KernelChoice& kernel : matrix.kernels) {
    if (kernel.spec.is_guest()) find_kernel_image(kernel.spec, Cache::from_environment(), tell);
  }
  std::vector<ShardFile> files = run_on_slurm(run, tell);
  for (unsigned index = 1; index <= run.shards; ++index) {
    const auto is_it = [&](const ShardFile& file) { return file.result.shard.value().index == index; };
    if (std::ranges::none_of(files, is_it))
      files.push_back(unfinished_shard(matrix, {index, run.shards}, references, options));
  }
  Result result = merge_shards(std::move(files));
  result.command = options.typed;
  return result;
}

// Throws if QEMU or a kernel's image is missing. A run would take that for a kernel that does not boot, and
// git would skip every commit.
void require_kernels_at_hand(const std::vector<KernelChoice>& kernels) {
  for (const KernelChoice& kernel : kernels) {
    if (!kernel.spec.is_guest()) continue;
    find_qemu();
    try {
      find_kernel_image(kernel.spec, Cache::from_environment(), tell);
    } catch (const KernelNotBuilt& error) {
      // The reference is the same at every commit.
      if (kernel.is_reference) throw InputError(error.what());
      throw;
    }
  }
}

// Also says what it tells git, and why.
int bisect_exit_code(const Result& result, const Options& options) {
  const BisectStep step = bisect_step(result, options.no_baseline);
  switch (step.answer) {
    case BisectStep::Answer::good:
      tell("bisect: good");
      return exit_code::pass;
    case BisectStep::Answer::bad:
      tell("bisect: bad");
      return exit_code::fail;
    case BisectStep::Answer::skip:
      tell("bisect: cannot tell: " + step.reason);
      return exit_code::bisect_skip;
    case BisectStep::Answer::abort:
      break;
  }
  tell("bisect: cannot go on: " + step.reason);
  return exit_code::bisect_abort;
}

}  // namespace

int run_command(const Options& options) {
  Matrix matrix{choose_kernels(options),   choose_scenarios(options), options.carry,
                explained_clocks(options), options.footprint,         choose_sampling(options)};
  check_matrix_size(matrix.kernels.size() * matrix.cells_per_kernel(), "cells");
  matrix.planted = choose_planted(options, matrix);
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
