#pragma once

#include <string>
#include <vector>

#include "model/result.h"

namespace tracegate {

struct ShardFile {
  std::string name;
  Result result;
};

// The result that one run of all the cells would have given, judged afresh. The shards may come in any order.
// One that is missing, repeated, or of another run is an InputError.
Result merge_shards(std::vector<ShardFile> files);

}  // namespace tracegate
