#include "cli/scenarios.h"

#include "base/error.h"
#include "run/matrix.h"
#include "scenario/scenario.h"
#include "tracer/tracer.h"
#include "workload/builtins.h"

namespace tracegate {
namespace {

// The last is that of a checkout, beside build/.
std::vector<fs::path> shipped_suites() {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  return {(programs / TRACEGATE_INSTALLED_SUITE).lexically_normal(), programs.parent_path() / "scenarios"};
}

fs::path default_suite() {
  if (fs::is_directory("scenarios")) return "scenarios";
  for (const fs::path& folder : shipped_suites()) {
    if (fs::is_directory(folder)) return folder;
  }
  throw InputError("there is no ./scenarios and no shipped suite; name a scenario file or folder");
}

}  // namespace

bool is_shipped(const Scenario& scenario) {
  return std::ranges::any_of(shipped_suites(), [&](const fs::path& suite) {
    return is_within(fs::weakly_canonical(scenario.folder), suite);
  });
}

std::vector<Scenario> choose_scenarios(const Options& options) {
  Vocabulary vocabulary;
  for (const Builtin& builtin : builtins()) {
    vocabulary.parameters[vocabulary.builtins.emplace_back(builtin.name)] = builtin.parameters();
  }
  for (const TracerType& type : tracer_types()) vocabulary.tracers.push_back(type.schema);
  std::vector<fs::path> paths(options.arguments.begin(), options.arguments.end());
  if (paths.empty()) paths.push_back(default_suite());
  std::vector<Scenario> scenarios = load_scenarios(paths, vocabulary);
  select_tracers(scenarios, options.tracers);
  return scenarios;
}

}  // namespace tracegate
