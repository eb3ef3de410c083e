#include <fmt/core.h>

#include "base/error.h"
#include "cli/bisect.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "judge/baseline_store.h"
#include "judge/judge.h"
#include "run/matrix.h"
#include "scenario/scenario.h"
#include "sys/waiting.h"
#include "tracer/tracer.h"
#include "workload/builtins.h"

namespace tracegate {
namespace {

fs::path default_suite() {
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  for (const fs::path& folder :
       {fs::path("scenarios"), prefix / "share/tracegate/scenarios", prefix / "scenarios"}) {
    if (fs::is_directory(folder)) return folder;
  }
  throw InputError("there is no ./scenarios and no shipped suite; name a scenario file or folder");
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

// A saving run reads them too, so that a damaged file is refused before anything is measured.
References load_references(const Options& options, const std::vector<KernelChoice>& kernels) {
  if (options.no_baseline || !options.against.empty()) return {};
  const BaselineStore store(options.baseline_folder());
  References references{.description = "baselines in " + options.baseline_folder(),
                        .expected = !options.baseline.empty() || store.holds_any()};
  for (const KernelChoice& kernel : kernels) {
    const std::vector<Baseline> found = store.load(kernel.spec.label, kernel.clock);
    references.baselines.insert(references.baselines.end(), found.begin(), found.end());
  }
  references.configs = store.configs_of(references.baselines);
  return references.expected && !options.save_baseline ? references : References();
}

std::set<Clock> explained_clocks(const Options& options) {
  if (options.explain) return {Clock::instructions, Clock::wall};
  if (options.save_baseline) return {Clock::instructions};
  return {};
}

Result measure_and_judge(const Matrix& matrix, const References& references, const Options& options) {
  Progress progress;
  const auto show = [&](const Cell& cell, std::size_t done, std::size_t total) {
    progress.show(fmt::format("[{}/{}] {}{} under {} on {}", done, total,
                              cell.outcome == Outcome::measured ? "explaining " : "", cell.scenario,
                              cell.tracer, cell.kernel));
  };
  Result result =
      run_matrix(matrix, choose_settings(options, progress.notifier()), show, [&](Result& measured) {
        if (options.against.empty()) return judge(measured, references, options.strict);
        judge_against_reference(measured, options.strict);
      });
  result.title = options.title;
  result.tool_version = TRACEGATE_VERSION;
  result.created = utc_now();
  result.command = options.typed;
  return result;
}

}  // namespace

int run_command(const Options& options) {
  const Matrix matrix{choose_kernels(options), choose_scenarios(options), options.carry,
                      explained_clocks(options), options.footprint};
  const References references = load_references(options, matrix.kernels);
  const fs::path out = options.out_folder();
  require_writable(out);
  if (options.save_baseline) require_writable(options.baseline_folder());
  if (options.bisect) require_kernels_at_hand(matrix.kernels);

  const Result result = measure_and_judge(matrix, references, options);
  publish(result, options.format, out);
  if (interrupt_signal() != 0) throw Interrupted();
  if (options.save_baseline) save_baselines(result, options);
  return options.bisect ? bisect_exit_code(result, options) : exit_code_of(result.verdict);
}

}  // namespace tracegate
