#include "base/error.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "sys/machine_lock.h"
#include "tracefs/undo/leftovers.h"

namespace tracegate {

int clean_command(const Options& options) {
  const Sweep sweep = options.dry_run ? Sweep::list : Sweep::remove;
  const MachineLock lock(tell);
  Cleanup cleanup;
  recover_dead_runs(sweep, cleanup);
  try {
    sweep_tracing_names(sweep, cleanup);
  } catch (const Unsupported& error) {
    tell(std::string("warning: tracefs was not searched: ") + error.what());
  }
  for (const std::string& step : cleanup.done)
    print(printable((options.dry_run ? "would " : "") + step) + "\n");
  if (cleanup.done.empty() && cleanup.problems.empty()) print("nothing to clean\n");
  for (const std::string& problem : cleanup.problems) tell("tracegate: " + problem);
  return cleanup.problems.empty() ? exit_code::pass : exit_code::incomplete;
}

}  // namespace tracegate
