#pragma once

#include <vector>

#include "cache/cache.h"
#include "judge/merge.h"

namespace tracegate {

struct SlurmRun {
  Strings arguments;  // of `tracegate run`, without --shard and --out
  unsigned shards = 0;
  fs::path folder;  // is emptied, and gets each shard's result and log
  Strings sbatch_options;
};

// Submits the shards as a job array and waits for it. Those that leave no result are submitted again, twice
// at most; then that is an Error. After Ctrl-C it returns those that were finished. No job outlives the call,
// unless tracegate is killed.
std::vector<ShardFile> run_on_slurm(const SlurmRun& run, const Notify& notify);

}  // namespace tracegate
