#pragma once

#include <cstdint>
#include <vector>

#include "base/fd.h"

namespace tracegate {

// Raises the process's limit as far as that takes.
std::vector<Fd> open_eventfds(std::int64_t count);

}  // namespace tracegate
