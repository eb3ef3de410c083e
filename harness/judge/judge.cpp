#include "judge/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/median.h"
#include "judge/baseline/baseline_cell.h"
#include "judge/baseline/differences.h"
#include "judge/explanation.h"
#include "judge/gate/cell_status.h"
#include "judge/pricing.h"
#include "judge/trend.h"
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
    if (baseline.is_of(kernel) && baseline.scenario == cell.scenario)
      return find_tracer(baseline, cell.tracer);
  }
  return nullptr;
}

// Adds the cells of `kernel` in `source`, filed under `label`.
void add_as_baselines(References& references, const Result& source, const KernelRun& kernel,
                      const std::string& label) {
  std::vector<Baseline>& baselines = references.baselines;
  references.configs[kernel.environment.config_hash] = kernel.config;
  for (const Cell& cell : source.cells) {
    if (cell.kernel != kernel.label || cell.outcome == Outcome::unsupported) continue;
    if (unfit_as_baseline(cell)) {
      references.unfit.emplace_back(cell).kernel = label;
      continue;
    }
    auto baseline = std::find_if(baselines.begin(), baselines.end(), [&](const Baseline& candidate) {
      return candidate.label == label && candidate.scenario == cell.scenario;
    });
    if (baseline == baselines.end())
      baseline = baselines.insert(baseline, {label, kernel.clock, cell.scenario});
    baseline->cells.push_back(to_baseline_cell(cell, kernel.environment));
  }
}

void add_notes(Result& result, const std::string& label, const Strings& phrases) {
  for (const std::string& phrase : phrases) {
    std::string note = fmt::format("{}: {}", label, phrase);
    add_once(result.notes, note);
  }
}

std::size_t count_wall_cells(const Result& result) {
  if (result.shard) return result.shard->wall_cells;
  return std::count_if(result.cells.begin(), result.cells.end(), [&](const Cell& cell) {
    const KernelRun& kernel = result.kernel(cell.kernel);
    return kernel.clock == Clock::wall && !kernel.is_reference;
  });
}

// A note if the machine is faster or slower than it was for the baseline. Judging corrects for that, but a
// reader who compares the figures by eye would not.
Strings speed_difference(const Result& result, const KernelRun& kernel) {
  constexpr double worth_telling = 0.03;
  std::vector<double> changes;
  for (const Cell& cell : result.cells) {
    const MetricChange cost = cell.judgement.of(metric::cost);
    if (cell.kernel == kernel.label && cell.speed && cost.expected && cost.baseline > 0)
      changes.push_back(*cost.expected / *cost.baseline - 1);
  }
  const double change = changes.empty() ? 0 : median_of(changes);
  if (std::abs(change) < worth_telling) return {};
  return {fmt::format("the machine's own speed makes costs {:.0f}% {}, which the changes allow for",
                      100 * std::abs(change), change > 0 ? "higher" : "lower")};
}

// Returns whether any baseline applied.
bool judge_kernel(Result& result, const KernelRun& kernel, const References& references,
                  std::string_view stale_remedy) {
  const std::vector<Baseline>& baselines = references.baselines;
  const bool has_reference = std::ranges::any_of(result.kernels, &KernelRun::is_reference);
  const std::string reference = has_reference ? "on the reference kernel" : "in " + references.description;
  const MachineProfile* const machine = result.machine_of(kernel);
  bool applied = false;
  CellReference against{.reference = reference,
                        .stale_remedy = stale_remedy,
                        .is_replaced = references.are_replaced,
                        .context = {.clock = kernel.clock,
                                    .wall_cells = count_wall_cells(result),
                                    .interleaved = has_reference,
                                    .is_live = !kernel.environment.is_guest(),
                                    .machine = machine}};
  for (Cell& cell : result.cells) {
    if (cell.kernel != kernel.label) continue;
    const BaselineCell* baseline = find_baseline(baselines, kernel, cell);
    std::optional<BaselineCell> priced;
    if (baseline != nullptr && baseline->cpu_events && machine != nullptr)
      baseline = &priced.emplace(priced_by(*machine, *baseline));
    against.baseline = baseline;
    const auto unfit = std::ranges::find(references.unfit, cell.path(), &Cell::path);
    against.unfit = unfit == references.unfit.end() ? nullptr : &*unfit;
    const Cell* const control = result.find_cell(kernel.label, cell.scenario, control_tracer);
    // One build has measured both a kernel and its reference, so even user space differs only by the kernel.
    const BaselineCell* const old_control =
        control == nullptr || has_reference ? nullptr : find_baseline(baselines, kernel, *control);
    against.context.own_program_growth =
        baseline != nullptr && old_control != nullptr
            ? own_program_growth({cell, *baseline}, {*control, *old_control}, machine)
            : std::nullopt;
    const Judgement judgement = judge_cell(cell, kernel, against);
    applied |= judgement.compared;
    cell.judgement = explained(judgement, cell, judgement.compared ? baseline : nullptr, control);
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
    has_error |= cell.judgement.status == Status::error;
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
  result.judged_against = references.are_replaced ? "" : references.description;
  result.replaces = references.are_replaced ? references.description : "";
  result.notes.clear();
  result.judged_on.clear();
  price_cells(result);
  for (Cell& cell : result.cells) {
    if (!result.kernel(cell.kernel).is_reference) continue;
    cell.judgement = explained(judge_reference_cell(cell), cell, nullptr,
                               result.find_cell(cell.kernel, cell.scenario, control_tracer));
  }

  std::size_t kernels = 0;
  Strings unjudged;
  for (const KernelRun& kernel : result.kernels) {
    if (kernel.is_reference) continue;
    ++kernels;
    if (!judge_kernel(result, kernel, references, stale_remedy))
      unjudged.push_back(fmt::format("{}/{}", kernel.label, name_of(kernel.clock)));
    add_notes(result, kernel.label, config_notes(result, kernel, references.baselines, references.configs));
  }
  find_steps(result);
  // Another shard may hold the cells of a kernel that do have baselines.
  const bool lacks_baselines =
      references.expected && !unjudged.empty() && (!result.shard || unjudged.size() == kernels);
  set_verdict(result, !references.missed.empty() ? references.missed
                      : lacks_baselines ? "no baseline applies to these cells of " + join(unjudged, ", ")
                                        : "");
}

}  // namespace

void remove_reference(Result& result) {
  std::erase_if(result.cells, [&](const Cell& cell) { return result.kernel(cell.kernel).is_reference; });
  std::erase_if(result.kernels, [](const KernelRun& kernel) { return kernel.is_reference; });
}

void judge(Result& result, const References& references, bool strict) {
  judge_all(result, references, strict, save_again);
}

std::vector<Baseline> as_baselines(const Result& result) {
  References references;
  for (const KernelRun& kernel : result.kernels) add_as_baselines(references, result, kernel, kernel.label);
  return std::move(references.baselines);
}

void judge_against_reference(Result& result, bool strict) {
  const auto reference = std::ranges::find_if(result.kernels, &KernelRun::is_reference);
  if (reference == result.kernels.end()) throw Error("the result has no reference kernel");
  References references{.description = "the reference kernel " + reference->label, .expected = true};
  for (const KernelRun& kernel : result.kernels) {
    if (!kernel.is_reference) add_as_baselines(references, result, *reference, kernel.label);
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
    const auto match = one_each ? new_result.kernels.begin()
                                : std::ranges::find(new_result.kernels, old.label, &KernelRun::label);
    if (match == new_result.kernels.end()) {
      notes.push_back(fmt::format("{}: in {} but not run", old.label, old_name));
    } else if (match->clock != old.clock) {
      clashes.push_back(fmt::format("{}: the clock is {}, but {} in {}", match->label, name_of(match->clock),
                                    name_of(old.clock), old_name));
    } else {
      add_as_baselines(references, old_result, old, match->label);
    }
  }

  judge_all(new_result, references, strict, measure_alike);
  if (!clashes.empty()) set_verdict(new_result, join(clashes, "; "));
  // Where a cell decides the verdict, the clash of clocks must still be told.
  if (new_result.reason.empty()) append(notes, clashes);
  append(new_result.notes, notes);
  return new_result;
}

}  // namespace tracegate
