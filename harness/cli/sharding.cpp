#include "cli/sharding.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/units.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "run/slurm.h"

namespace tracegate {
namespace {

// What follows `run`, less the options that are about the whole and not about a shard.
Strings shard_arguments(const Strings& typed) {
  const Strings flags{"--slurm", "--bisect"};
  const Strings with_values{"--shards", "--slurm-option", "--slurm-hold-limit", "--out", "--format"};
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

// Stands in for one that Ctrl-C cut short, or that was given up for `cause`. Its cells are in error.
ShardFile unfinished_shard(Matrix matrix, const ShardChoice& choice, const References& references,
                           const Options& options, const std::string& cause) {
  const Shard shard = cut_to_shard(matrix, choice, references);
  Result result = unmeasured_result(matrix);
  if (!cause.empty()) {
    for (Cell& cell : result.cells) cell.problem = cause;
  }
  result.shard = shard;
  result.strict = options.strict;
  sign(result, options);
  return {fmt::format("shard {}/{}", choice.index, choice.count), std::move(result)};
}

std::chrono::milliseconds choose_hold_limit(const Options& options) {
  const auto limit =
      parse_duration(options.slurm_hold_limit.empty() ? default_hold_limit : options.slurm_hold_limit);
  if (!limit) {
    throw InputError(fmt::format("--slurm-hold-limit: '{}' is not a time limit such as 30m or 12h",
                                 options.slurm_hold_limit));
  }
  return *limit;
}

}  // namespace

ShardChoice choose_shard(const Options& options) {
  const std::size_t slash = options.shard.find('/');
  const std::uint64_t index = parse_unsigned(options.shard.substr(0, slash)).value_or(0);
  const std::uint64_t count = parse_unsigned(options.shard.substr(slash + 1)).value_or(0);
  if (slash == std::string::npos || index == 0 || index > count || count > UINT32_MAX) {
    throw InputError(fmt::format("--shard: '{}' is not like 2/4; shards count from 1", options.shard));
  }
  return {static_cast<unsigned>(index), static_cast<unsigned>(count)};
}

Result run_through_slurm(const Matrix& matrix, const References& references, const Options& options) {
  // Bad input is refused here, and not three times on every node.
  choose_settings(options, tell);
  constexpr std::size_t most_by_default = 100;
  const std::size_t shards =
      std::min(count_shares(matrix), options.shards > 0 ? options.shards : most_by_default);
  SlurmRun run{shard_arguments(options.typed), static_cast<unsigned>(shards),
               fs::absolute(options.out_folder()) / "slurm-shards"};
  run.hold_limit = choose_hold_limit(options);
  if (std::ranges::count(matrix.kernels, Clock::wall, &KernelChoice::clock) > 0)
    run.sbatch_options.emplace_back("--exclusive");
  run.sbatch_options.insert(run.sbatch_options.end(), options.slurm_options.begin(),
                            options.slurm_options.end());
  // Here, since nodes often have no way to the archive.
  for (const KernelChoice& kernel : matrix.kernels) {
    if (kernel.spec.is_guest()) find_kernel_image(kernel.spec, Cache::from_environment(), tell);
  }
  auto [files, given_up] = run_on_slurm(run, tell);
  for (unsigned index = 1; index <= run.shards; ++index) {
    const auto is_it = [&](const ShardFile& file) { return file.result.shard.value().index == index; };
    if (std::ranges::none_of(files, is_it))
      files.push_back(unfinished_shard(matrix, {index, run.shards}, references, options, given_up));
  }
  Result result = merge_shards(std::move(files));
  result.command = command_for_record(options);
  return result;
}

}  // namespace tracegate
