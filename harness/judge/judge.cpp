#include "judge/judge.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "judge/baseline_cell.h"
#include "judge/cell_status.h"
#include "judge/config_differences.h"
#include "judge/differences.h"
#include "judge/explanation.h"
#include "judge/statistics.h"
#include "model/names.h"

namespace tracegate {
namespace {

constexpr std::string_view save_again =
    "if that is intended, replace it with --save-baseline or `tracegate baseline accept`";
constexpr std::string_view measure_alike =
    "measure both sides with the same settings, on the same machine type";

const BaselineCell* find_baseline(const std::vector<Baseline>& baselines, const KernelRun& kernel,
                                  const Cell& cell) {
  for (const Baseline& baseline : baselines) {
    if (baseline.label == kernel.label && baseline.clock == kernel.clock &&
        baseline.scenario == cell.scenario) {
      return find_tracer(baseline, cell.tracer);
    }
  }
  return nullptr;
}

// Adds the valid cells of `kernel` in `source`, filed under `label`.
void add_as_baselines(std::vector<Baseline>& baselines, const Result& source, const KernelRun& kernel,
                      const std::string& label) {
  for (const Cell& cell : source.cells) {
    if (cell.kernel != kernel.label || unfit_as_baseline(cell)) continue;
    auto baseline = std::find_if(baselines.begin(), baselines.end(), [&](const Baseline& candidate) {
      return candidate.label == label && candidate.scenario == cell.scenario;
    });
    if (baseline == baselines.end())
      baseline = baselines.insert(baseline, {label, kernel.clock, cell.scenario});
    baseline->cells.push_back(to_baseline_cell(cell, kernel.environment));
  }
}

const KernelRun* find_reference(const Result& result) {
  for (const KernelRun& kernel : result.kernels) {
    if (kernel.is_reference) return &kernel;
  }
  return nullptr;
}

bool reference_failed(const Result& result, const Cell& cell) {
  const KernelRun* const reference = find_reference(result);
  if (reference == nullptr) return false;
  const Cell* const twin = result.find_cell(reference->label, cell.scenario, cell.tracer);
  return twin != nullptr && twin->status == Status::error;
}

void add_notes(Result& result, const std::string& label, const Strings& phrases) {
  for (const std::string& phrase : phrases) {
    std::string note = fmt::format("{}: {}", label, phrase);
    if (!is_one_of(note, result.notes)) result.notes.push_back(std::move(note));
  }
}

std::size_t count_wall_cells(const Result& result) {
  if (result.shard) return result.shard->wall_cells;
  return std::count_if(result.cells.begin(), result.cells.end(), [&](const Cell& cell) {
    const KernelRun& kernel = result.kernel(cell.kernel);
    return kernel.clock == Clock::wall && !kernel.is_reference;
  });
}

// Judging allows for it, but a reader who compares the figures by eye would not.
Strings speed_difference(const Result& result, const KernelRun& kernel) {
  constexpr double worth_telling = 0.03;
  std::vector<double> changes;
  for (const Cell& cell : result.cells) {
    const Metric* const cost =
        cell.kernel == kernel.label ? find_metric(cell.metrics, metric::cost) : nullptr;
    if (cost != nullptr && cost->expected && cost->baseline > 0)
      changes.push_back(*cost->expected / *cost->baseline - 1);
  }
  const double change = changes.empty() ? 0 : median_of(changes);
  if (std::abs(change) < worth_telling) return {};
  return {fmt::format("the machine's own speed makes costs {:.0f}% {}, which the changes allow for",
                      100 * std::abs(change), change > 0 ? "higher" : "lower")};
}

// Returns whether any baseline applied.
bool judge_kernel(Result& result, const KernelRun& kernel, const std::vector<Baseline>& baselines,
                  std::string_view stale_remedy) {
  bool applied = false;
  Yardstick yardstick{.stale_remedy = stale_remedy,
                      .wall_cells = count_wall_cells(result),
                      .interleaved = find_reference(result) != nullptr};
  for (Cell& cell : result.cells) {
    if (cell.kernel != kernel.label) continue;
    const BaselineCell* const baseline = find_baseline(baselines, kernel, cell);
    yardstick.baseline = baseline;
    yardstick.reference_failed = reference_failed(result, cell);
    const bool applies = judge_cell(cell, kernel, yardstick);
    applied |= applies;
    explain_cell(cell, applies ? &baseline->profile : nullptr,
                 result.find_cell(kernel.label, cell.scenario, control_tracer));
    // A kernel that did not boot has no environment to compare.
    if (baseline == nullptr || kernel.environment.release.empty()) continue;
    add_notes(result, kernel.label, environment_differences(kernel.environment, baseline->environment));
    if (cell.outcome == Outcome::measured) {
      add_notes(result, kernel.label, content_differences(cell.contents, baseline->contents));
    }
  }
  add_notes(result, kernel.label, speed_difference(result, kernel));
  if (const Strings missing = not_run(result, kernel, baselines); !missing.empty()) {
    add_notes(result, kernel.label, {"in the baseline but not run: " + join(missing, "; ")});
  }
  return applied;
}

// `unjudged` says why a run in which no cell is at fault still cannot pass; it is empty if it can.
void set_verdict(Result& result, const std::string& unjudged) {
  bool failed = false;
  bool has_error = false;
  bool measured = false;
  for (const Cell& cell : result.cells) {
    failed |= result.fails_gate(cell);
    has_error |= cell.status == Status::error;
    measured |= cell.outcome == Outcome::measured && !result.kernel(cell.kernel).is_reference;
  }
  result.reason.clear();
  if (failed || has_error) {
    result.verdict = failed ? Verdict::fail : Verdict::incomplete;
    return;
  }
  // Another shard may have measured something.
  result.reason = measured || result.shard ? unjudged : "no cell was measured";
  result.verdict = result.reason.empty() ? Verdict::pass : Verdict::incomplete;
}

void judge_all(Result& result, const References& references, bool strict, std::string_view stale_remedy) {
  result.strict = strict;
  result.judged_against = references.description;
  result.notes.clear();
  for (Cell& cell : result.cells) {
    if (!result.kernel(cell.kernel).is_reference) continue;
    judge_reference_cell(cell);
    explain_cell(cell, nullptr, result.find_cell(cell.kernel, cell.scenario, control_tracer));
  }

  bool applied = false;
  Strings sought;
  for (const KernelRun& kernel : result.kernels) {
    if (kernel.is_reference) continue;
    applied |= judge_kernel(result, kernel, references.baselines, stale_remedy);
    add_notes(result, kernel.label, config_notes(result, kernel, references.baselines, references.configs));
    sought.push_back(fmt::format("{}/{}", kernel.label, name_of(kernel.clock)));
  }
  const bool judged_nothing = references.expected && !applied;
  set_verdict(result, judged_nothing ? "no baseline applies to these cells of " + join(sought, ", ") : "");
}

void remove_reference(Result& result) {
  std::erase_if(result.cells, [&](const Cell& cell) { return result.kernel(cell.kernel).is_reference; });
  std::erase_if(result.kernels, [](const KernelRun& kernel) { return kernel.is_reference; });
}

std::size_t count_invalid_cells(const Result& result, const KernelRun& kernel) {
  return std::count_if(result.cells.begin(), result.cells.end(), [&](const Cell& cell) {
    return cell.kernel == kernel.label && cell.outcome != Outcome::unsupported && unfit_as_baseline(cell);
  });
}

}  // namespace

void judge(Result& result, const References& references, bool strict) {
  judge_all(result, references, strict, save_again);
}

std::vector<Baseline> as_baselines(const Result& result) {
  std::vector<Baseline> baselines;
  for (const KernelRun& kernel : result.kernels) add_as_baselines(baselines, result, kernel, kernel.label);
  return baselines;
}

void judge_against_reference(Result& result, bool strict) {
  const KernelRun* const reference = find_reference(result);
  if (reference == nullptr) throw Error("the result has no reference kernel");
  References references{.description = "the reference kernel " + reference->label, .expected = true};
  references.configs[reference->environment.config_hash] = reference->config;
  for (const KernelRun& kernel : result.kernels) {
    if (!kernel.is_reference) add_as_baselines(references.baselines, result, *reference, kernel.label);
  }
  judge_all(result, references, strict, measure_alike);
}

Result compare(const Result& old_result, Result new_result, std::string_view old_name, bool strict) {
  remove_reference(new_result);
  // Judged against something else, it no longer fits the other shards.
  new_result.shard.reset();
  std::vector<KernelRun> old_kernels = old_result.kernels;
  std::erase_if(old_kernels, [](const KernelRun& kernel) { return kernel.is_reference; });
  const bool one_each = old_kernels.size() == 1 && new_result.kernels.size() == 1;

  References references{.description = std::string(old_name), .expected = true};
  Strings notes;
  Strings clashes;
  for (const KernelRun& old : old_kernels) {
    const auto match =
        std::find_if(new_result.kernels.begin(), new_result.kernels.end(),
                     [&](const KernelRun& kernel) { return one_each || kernel.label == old.label; });
    if (match == new_result.kernels.end()) {
      notes.push_back(fmt::format("{}: in {} but not run", old.label, old_name));
    } else if (match->clock != old.clock) {
      clashes.push_back(fmt::format("{}: the clock is {}, but {} in {}", match->label, name_of(match->clock),
                                    name_of(old.clock), old_name));
    } else {
      add_as_baselines(references.baselines, old_result, old, match->label);
      references.configs[old.environment.config_hash] = old.config;
      if (const std::size_t invalid = count_invalid_cells(old_result, old); invalid > 0) {
        notes.push_back(
            fmt::format("{}: {} has no valid figures for {} of its cells", match->label, old_name, invalid));
      }
    }
  }

  judge_all(new_result, references, strict, measure_alike);
  if (!clashes.empty()) set_verdict(new_result, join(clashes, "; "));
  // Where a cell decides the verdict, the clash of clocks must still be told.
  if (new_result.reason.empty()) notes.insert(notes.end(), clashes.begin(), clashes.end());
  new_result.notes.insert(new_result.notes.end(), notes.begin(), notes.end());
  return new_result;
}

}  // namespace tracegate
