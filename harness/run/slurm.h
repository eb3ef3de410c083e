#pragma once

#include <chrono>
#include <vector>

#include "cache/cache.h"
#include "judge/merge.h"

namespace tracegate {

struct SlurmRun {
  Strings arguments;  // of `tracegate run`, without --shard and --out
  unsigned shards = 0;
  fs::path folder;  // is emptied, and gets each shard's result and log
  Strings sbatch_options;
  std::chrono::milliseconds hold_limit{};  // for how long Slurm may hold a job without a break
};

struct SlurmShards {
  std::vector<ShardFile> finished;
  std::string given_up;  // why the others were cancelled, if Slurm held them for too long
};

// Submits the shards as a job array and waits for it. Those that leave no result are submitted again, twice
// at most; then that is an Error. After Ctrl-C, or a hold that outlasts its limit, it returns those that were
// finished. No job outlives the call, unless tracegate is killed.
SlurmShards run_on_slurm(const SlurmRun& run, const Notify& notify);

}  // namespace tracegate
