#pragma once

#include <cstddef>
#include <functional>

namespace tracegate {

// Calls `work` for each index below `count`, in order, on up to `jobs` threads. After an exception no more
// is started, and the first one is thrown on once the rest have ended.
void run_jobs(std::size_t count, unsigned jobs, const std::function<void(std::size_t)>& work);

}  // namespace tracegate
