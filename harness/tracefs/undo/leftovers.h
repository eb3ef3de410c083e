#pragma once

// Removing what a run has left on this machine.

#include "base/text.h"
#include "tracefs/undo/journal.h"

namespace tracegate {

struct Cleanup {
  Strings done;      // or to be done, in a dry run: "remove /sys/kernel/tracing/instances/tracegate_812"
  Strings problems;  // what is still there, and why
};

enum class Sweep { list, remove };

// Runs its pending steps. The journal goes once none is left.
void replay(const Journal& journal, Cleanup& cleanup);

// Ends the processes of this user's dead runs, and replays their journals.
void recover_dead_runs(Sweep sweep, Cleanup& cleanup,
                       const std::vector<fs::path>& folders = journal_folders());

// For a journal that is lost, as with its container: removes the instances and events that bear the name
// of a dead tracegate. Needs the machine's lock.
void sweep_tracing_names(Sweep sweep, Cleanup& cleanup);

}  // namespace tracegate
