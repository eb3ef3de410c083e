#pragma once

#include "cli/options.h"
#include "run/shards.h"

namespace tracegate {

// From --shard. Throws an InputError.
ShardChoice choose_shard(const Options& options);

// Has Slurm run this very command in shards, and merges them.
Result run_through_slurm(const Matrix& matrix, const References& references, const Options& options);

}  // namespace tracegate
