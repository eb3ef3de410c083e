#pragma once

#include "workload/bare.h"

namespace tracegate::bare {

// Sets the plan's loop up, and then takes orders from `fd`.
[[noreturn]] void run_loop(const BarePlan& plan, std::uint64_t fd, std::uint64_t worker);

}  // namespace tracegate::bare
