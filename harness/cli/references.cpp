#include "cli/references.h"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "judge/baseline/baseline_store.h"

namespace tracegate {
namespace {

References load_for(const std::vector<KernelRun>& kernels, const Options& options) {
  const BaselineStore store(options.baseline_folder());
  References references{.description = "baselines in " + options.baseline_folder()};
  for (const KernelRun& kernel : kernels) {
    if (!kernel.is_reference)
      std::ranges::move(store.load(kernel.label, kernel.clock), std::back_inserter(references.baselines));
  }
  references.configs = store.configs_of(references.baselines);
  return references;
}

// `baselines` in the folder or in one above it, if that has any of the scenario.
std::optional<fs::path> find_above(const fs::path& start, const std::string& scenario) {
  for (fs::path folder = start;; folder = folder.parent_path()) {
    // Not a folder of someone else's that we may not read.
    if (access((folder / "baselines").c_str(), R_OK | X_OK) == 0 &&
        BaselineStore(folder / "baselines").holds(scenario))
      return folder / "baselines";
    if (!folder.has_relative_path()) return std::nullopt;
  }
}

// Looks for baselines that the run would miss because it was started in another folder than usual. Without
// them every cell would be new, and pass.
std::string find_missed(const std::vector<Scenario>& scenarios, const Options& options) {
  for (const Scenario& scenario : scenarios) {
    if (!options.baseline.empty() || BaselineStore(options.baseline_folder()).holds(scenario.name)) continue;
    std::optional<fs::path> found = find_above(fs::current_path(), scenario.name);
    // The baselines beside the shipped suite are this project's, and not the user's.
    if (!found && !is_shipped(scenario)) found = find_above(scenario.folder, scenario.name);
    if (found) {
      return fmt::format("the baselines of {} are in {}, where this run did not look; give --baseline {}",
                         scenario.name, found->native(), shell_words({fs::proximate(*found)}));
    }
  }
  return "";
}

}  // namespace

References load_references(const Options& options, const Matrix& matrix) {
  if (options.no_baseline || !options.against.empty()) return {};
  if (options.save_baseline) {
    if (const std::string missed = find_missed(matrix.scenarios, options); !missed.empty())
      tell("warning: " + missed);
    return replaced_by(unmeasured_result(matrix), options);
  }
  const bool are_expected = !options.baseline.empty() || BaselineStore(options.baseline_folder()).holds_any();
  References references = are_expected ? load_for(unmeasured_result(matrix).kernels, options) : References();
  references.expected = are_expected;
  references.missed = find_missed(matrix.scenarios, options);
  return references;
}

References replaced_by(const Result& result, const Options& options) {
  References references = load_for(result.kernels, options);
  references.are_replaced = true;
  std::erase_if(references.baselines, [&](const Baseline& baseline) {
    return result.find_cell(baseline.label, baseline.scenario, control_tracer) == nullptr;
  });
  return references.baselines.empty() ? References() : references;
}

}  // namespace tracegate
