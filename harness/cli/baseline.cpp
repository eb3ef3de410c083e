#include <fmt/format.h>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/references.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "judge/baseline/baseline_store.h"
#include "judge/judge.h"
#include "model/names.h"
#include "report/baseline_text.h"

namespace tracegate {

int baseline_accept_command(const Options& options) {
  Result result = load_result(options.arguments.at(0));
  remove_reference(result);
  judge(result, replaced_by(result, options), false);
  for (const Cell& cell : result.cells) {
    if (cell.judgement.differs)
      tell(fmt::format("changed: {}: {}", cell.path(), join(split(cell.judgement.reason, "\n"), "; ")));
  }
  return save_baselines(result, options) > 0 ? exit_code::pass : exit_code::incomplete;
}

int baseline_list_command(const Options& options) {
  const std::vector<Baseline> baselines = BaselineStore(options.baseline_folder()).load_all();
  if (baselines.empty()) {
    tell(fmt::format("there are no baselines in {}; `tracegate run --save-baseline` makes them",
                     options.baseline_folder()));
  }
  print(render_baseline_list(baselines));
  return exit_code::pass;
}

int baseline_show_command(const Options& options) {
  const Strings wanted = split(join(options.arguments, "/"), "/");
  Strings shown;
  for (const Baseline& baseline : BaselineStore(options.baseline_folder()).load_all()) {
    const Strings names{baseline.label, std::string(name_of(baseline.clock)), baseline.scenario,
                        baseline.scenario + ".json"};
    if (std::all_of(wanted.begin(), wanted.end(),
                    [&](const std::string& word) { return is_one_of(word, names); })) {
      shown.push_back(render_baseline(baseline));
    }
  }
  if (shown.empty()) {
    throw InputError(fmt::format("no baseline in {} matches; `tracegate baseline list` shows what is there",
                                 options.baseline_folder()));
  }
  print(join(shown, "\n"));
  return exit_code::pass;
}

}  // namespace tracegate
