#include "judge/trend.h"

#include <cmath>

#include "judge/baseline/differences.h"
#include "judge/explanation.h"
#include "judge/judge.h"
#include "model/footprint.h"

namespace tracegate {
namespace {

constexpr double least_step = 0.1;

bool has_several_cpus(const Cell& cell) {
  const auto cpus = cell.setup.find("workload.cpus");
  return cpus != cell.setup.end() && cpus->second != "1";
}

// An overhead of next to nothing moves by any share.
bool is_step(const Metric* before, const Metric* after) {
  constexpr double least_change = 10;
  return before != nullptr && after != nullptr &&
         std::abs(after->value - before->value) >
             std::max(least_step * std::abs(before->value), least_change) &&
         (after->low > before->high || after->high < before->low);
}

// The functions behind trend_figure().
std::optional<Profile> own_profile(const Result& result, const Cell& cell) {
  if (cell.profile.empty()) return std::nullopt;
  Profile profile{.functions = cell.profile.functions};
  if (cell.is_control()) return profile;
  const Cell* const control = result.find_cell(cell.kernel, cell.scenario, control_tracer);
  if (control == nullptr || control->profile.empty()) return std::nullopt;
  for (const auto& [function, cost] : control->profile.functions) profile.functions[function] -= cost;
  return profile;
}

TrendStep explain_step(const Result& result, const Cell& before, const Cell& after) {
  constexpr std::size_t most_named = 5;
  TrendStep step{after.scenario,
                 after.tracer,
                 before.kernel,
                 after.kernel,
                 trend_figure(&before)->value,
                 trend_figure(&after)->value};
  const std::optional<Profile> old_profile = own_profile(result, before);
  const std::optional<Profile> new_profile = own_profile(result, after);
  if (!old_profile || !new_profile || before.profile.sampled != after.profile.sampled) return step;
  const double growth = step.after - step.before;
  Strings moved;
  for (FunctionChange& change : compare_profiles(*new_profile, &*old_profile)) {
    if (std::abs(change.change() / growth) < 0.05) break;
    moved.push_back(change.function);
    change.before = std::round(change.before.value_or(0));
    change.after = std::round(change.after);
    if (step.functions.size() < most_named) step.functions.push_back(change);
  }
  step.options =
      options_named_like(moved, result.kernel(after.kernel).config, result.kernel(before.kernel).config);
  return step;
}

}  // namespace

std::vector<KernelSeries> series_of(const Result& result) {
  constexpr std::size_t many = 4;
  std::vector<KernelSeries> all;
  std::map<Clock, std::size_t> counts;
  for (const KernelRun& kernel : result.kernels) {
    if (kernel.is_reference) continue;
    ++counts[kernel.clock];
    auto series = std::ranges::find_if(all, [&](const KernelSeries& one) {
      return one[0]->clock == kernel.clock && one[0]->has_emulated_time() == kernel.has_emulated_time() &&
             one[0]->environment.architecture == kernel.environment.architecture;
    });
    if (series == all.end()) series = all.emplace(series);
    series->push_back(&kernel);
  }
  if (std::ranges::none_of(counts, [](const auto& count) { return count.second >= many; })) all.clear();
  return all;
}

const Metric* trend_figure(const Cell* cell) {
  if (cell == nullptr || cell->outcome != Outcome::measured || count_problem(*cell)) return nullptr;
  return find_metric(cell->metrics, cell->is_control() ? metric::cost : metric::overhead);
}

bool repeats_on_several_cpus(const Result& result, const std::string& scenario) {
  const auto traced = std::ranges::find_if(
      result.cells, [&](const Cell& cell) { return cell.scenario == scenario && !cell.is_control(); });
  if (traced == result.cells.end() || !traced->is_builtin() || !has_several_cpus(*traced)) return false;
  return std::ranges::any_of(result.cells, [&](const Cell& other) {
    return other.tracer == traced->tracer && other.is_builtin() && !has_several_cpus(other) &&
           other.setup.at("workload.builtin") == traced->setup.at("workload.builtin");
  });
}

void find_steps(Result& result) {
  result.steps.clear();
  for (KernelRun& kernel : result.kernels) kernel.changes.clear();
  for (const KernelSeries& series : series_of(result)) {
    for (auto kernel = series.begin() + 1; kernel != series.end(); ++kernel) {
      result.kernels[*kernel - result.kernels.data()].changes =
          pervasive_changes((*kernel)->config, kernel[-1]->config);
      for (const Cell& cell : result.cells) {
        if (cell.kernel != (*kernel)->label || trend_figure(&cell) == nullptr) continue;
        // A kernel that lacks the tracer is passed over.
        const Cell* before = nullptr;
        for (auto earlier = kernel; earlier != series.begin() && trend_figure(before) == nullptr;)
          before = result.find_cell((*--earlier)->label, cell.scenario, cell.tracer);
        if (before != nullptr && is_step(trend_figure(before), trend_figure(&cell)) &&
            !repeats_on_several_cpus(result, cell.scenario))
          result.steps.push_back(explain_step(result, *before, cell));
      }
    }
  }
}

Result abridged(Result result) {
  static const Strings kept{metric::cost,
                            metric::overhead,
                            metric::cycles,
                            metric::cycles_overhead,
                            metric::line_transfers,
                            metric::ipis,
                            metric::bystander_overhead,
                            metric::bystander_syscall_overhead,
                            metric::function_latency_p50,
                            metric::function_latency_p99,
                            metric::function_latency_untraced,
                            metric::function_latency_inflation};
  constexpr std::size_t lines_kept = 3;
  result.shard.reset();
  for (KernelRun& kernel : result.kernels) kernel.config.clear();
  for (Cell& cell : result.cells) {
    std::erase_if(cell.metrics, [&](const auto& entry) {
      return !is_one_of(entry.first, kept) && !cell.declares(entry.first);
    });
    cell.samples = {};
    cell.profile = cell.recorded = {};
    cell.functions.clear();
    cell.trace.clear();
    cell.memory.reset();
    cell.shared_lines.resize(std::min(cell.shared_lines.size(), lines_kept));
    cell.judgement.explanation.clear();
    cell.judgement.overhead_explanation.clear();
    cell.judgement.reference_stacks.clear();
    if (!cell.cpu_events) continue;
    const std::optional<EventCounts> overhead = cell.cpu_events->overhead;
    cell.cpu_events = {.cost = {cell.cpu_events->cost.counts}};
    if (overhead) cell.cpu_events->overhead = {overhead->counts};
  }
  return result;
}

}  // namespace tracegate
