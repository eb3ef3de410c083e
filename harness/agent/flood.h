#pragma once

#include <vector>

#include "sys/waiting.h"

namespace tracegate {

// Some of a user's output goes to files in memory, since reading a pipe would add to the cost. A guest's
// memory bounds those. On a live machine they are looked at now and then.

// When to look next; never, in a guest.
Deadline next_flood_check();
// Throws an Error if one of the files is past the limit. Negative descriptors are ignored.
void check_for_flood(const std::vector<int>& files);

}  // namespace tracegate
