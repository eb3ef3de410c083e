#include "run/shards.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "model/documents.h"
#include "run/cell.h"

namespace tracegate {
namespace {

bool has_reference(const Matrix& matrix) {
  return std::ranges::any_of(matrix.kernels, &KernelChoice::is_reference);
}

// No path goes in, since each job may have a checkout of its own. The kernels themselves are compared by
// their environments, once they have run.
std::string plan_hash(const Matrix& matrix, const References& references) {
  Strings parts{fmt::format("{} {} {} {}", matrix.footprint, matrix.explained.size(),
                            matrix.sampling.budget.count(), references.expected)};
  for (const KernelChoice& kernel : matrix.kernels) {
    parts.push_back(fmt::format("{} {} {} {}", kernel.spec.label, static_cast<int>(kernel.clock),
                                kernel.is_reference, kernel.spec.parameters));
  }
  for (const auto& [cell, share] : matrix.planted) parts.push_back(fmt::format("{} {}", cell, share));
  Result described{.machine = matrix.machine, .rate = matrix.rate};
  for (const Scenario& scenario : matrix.scenarios) {
    for (const TracerSpec& tracer : scenario.tracers)
      described.cells.push_back(describe_cell("", scenario, tracer));
  }
  parts.push_back(result_to_json(described));
  // Those that are being replaced change as each shard ends.
  for (const Baseline& baseline : references.baselines) {
    if (!references.are_replaced) parts.push_back(baseline_to_json(baseline));
  }
  return hash_text(join(parts, "\n"));
}

std::size_t wall_cells_of(const Matrix& matrix) {
  return matrix.cells_per_kernel() * std::ranges::count_if(matrix.kernels, [](const KernelChoice& kernel) {
           return kernel.clock == Clock::wall && !kernel.is_reference;
         });
}

}  // namespace

std::size_t count_shares(const Matrix& matrix) {
  return matrix.scenarios.size() * (has_reference(matrix) ? 1 : matrix.kernels.size());
}

Shard cut_to_shard(Matrix& matrix, const ShardChoice& choice, const References& references) {
  const std::size_t shares = count_shares(matrix);
  if (choice.count > shares) {
    throw InputError(fmt::format("this run cannot have {} shards, but at most {}: one for each scenario{}",
                                 choice.count, shares, has_reference(matrix) ? "" : " on each kernel"));
  }
  Shard shard{choice.index, choice.count, plan_hash(matrix, references), wall_cells_of(matrix), 0,
              references};

  std::set<std::string> own;
  std::set<std::string> own_labels;
  std::set<std::string> own_scenarios;
  std::size_t position = 0;
  for (const KernelChoice& kernel : matrix.kernels) {
    for (const Scenario& scenario : matrix.scenarios) {
      const bool is_own = (position++ % shares) * choice.count / shares == choice.index - 1;
      (is_own ? own : matrix.left_out).insert(kernel.spec.label + "/" + scenario.name);
      if (!is_own) continue;
      shard.cells += scenario.tracers.size();
      own_labels.insert(kernel.spec.label);
      own_scenarios.insert(scenario.name);
    }
  }
  std::erase_if(matrix.kernels,
                [&](const KernelChoice& one) { return !own_labels.contains(one.spec.label); });
  std::erase_if(matrix.scenarios, [&](const Scenario& one) { return !own_scenarios.contains(one.name); });
  std::erase_if(shard.references.baselines, [&](const Baseline& baseline) {
    const std::string share = baseline.label + "/" + baseline.scenario;
    return matrix.left_out.contains(share) || (!own.contains(share) && choice.index != 1);
  });
  return shard;
}

References references_within(const Shard& shard, const Result& result) {
  References references = shard.references;
  std::erase_if(references.baselines, [&](const Baseline& baseline) {
    return result.find_cell(baseline.label, baseline.scenario, control_tracer) == nullptr;
  });
  references.expected = references.expected && !references.baselines.empty();
  return references;
}

}  // namespace tracegate
