#pragma once

#include "run/matrix.h"

namespace tracegate {

struct ShardChoice {
  unsigned index = 0;  // from 1
  unsigned count = 0;
};

// A share is one scenario on one kernel, or on both with --against: cells that are judged against each other
// stay together.
std::size_t count_shares(const Matrix& matrix);

// Leaves in the matrix only this shard's shares. They follow each other, so that a shard boots few kernels.
// More shards than shares is an InputError.
Shard cut_to_shard(Matrix& matrix, const ShardChoice& choice, const References& references);

// What a shard judges its own cells against. Whether any baseline applies is left to the merged result,
// unless the shard has some.
References references_within(const Shard& shard, const Result& result);

}  // namespace tracegate
