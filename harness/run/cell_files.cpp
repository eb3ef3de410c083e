#include "run/cell_files.h"

#include "run/cell.h"
#include "run/workload_needs.h"
#include "tracer/stack.h"

namespace tracegate {
namespace {

// All cells of a scenario get the same files, so that their guests differ in the tracer alone.
std::vector<Bundle> scenario_bundles(const Matrix& matrix) {
  std::vector<Bundle> bundles(matrix.scenarios.size(), common_bundle(matrix.kernels, matrix.carried));
  if (!needs_carrying(matrix.kernels)) return bundles;
  for (std::size_t i = 0; i < bundles.size(); ++i) {
    const Scenario& scenario = matrix.scenarios[i];
    const fs::path folder = scenario.folder;
    carry_workload(scenario, bundles[i]);
    for (const TracerSpec& tracer : scenario.tracers) {
      for (const std::string& file : tracer_files(tracer)) bundles[i].carry(folder / file);
      for (const std::string& file : more_tracer_files(tracer, folder)) bundles[i].carry(folder / file);
    }
  }
  return bundles;
}

// Outside tools are large, so only the cells that run them get them.
std::map<const TracerSpec*, Bundle> tool_bundles(const Matrix& matrix, const std::vector<Bundle>& shared) {
  std::map<const TracerSpec*, Bundle> bundles;
  for (std::size_t i = 0; needs_carrying(matrix.kernels) && i < shared.size(); ++i) {
    const fs::path folder = matrix.scenarios[i].folder;
    for (const TracerSpec& tracer : matrix.scenarios[i].tracers) {
      for (const TracerSpec& layer : layers_of(tracer)) {
        if (layer.type == control_tracer || !find_tracer_type(layer.type).tools) continue;
        const Tools tools = find_tracer_type(layer.type).tools(layer.settings, folder);
        Bundle& bundle = bundles.try_emplace(&tracer, shared[i]).first->second;
        for (const Strings& command : tools.commands) bundle.carry_command(command, folder);
        for (const std::string& file : tools.files) bundle.carry(folder / file);
      }
    }
  }
  return bundles;
}

}  // namespace

CellFiles::CellFiles(const Matrix& matrix)
    : by_scenario_(scenario_bundles(matrix)), with_tools_(tool_bundles(matrix, by_scenario_)) {}

const Bundle& CellFiles::of(std::size_t scenario, const TracerSpec& tracer) const {
  const auto own = with_tools_.find(&tracer);
  return own == with_tools_.end() ? by_scenario_[scenario] : own->second;
}

}  // namespace tracegate
