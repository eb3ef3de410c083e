#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "model/result.h"

namespace tracegate {

namespace metric {
inline constexpr const char* bystander_syscall_overhead = "bystander_syscall_overhead";
}  // namespace metric

// What a tracer takes besides its cost to the workload. These are measured in a run of their own.
inline constexpr std::array<std::string_view, 5> footprint_metrics{
    metric::attach_time, metric::detach_time, metric::kernel_memory, metric::bystander_overhead,
    metric::bystander_syscall_overhead};

inline bool is_footprint_metric(std::string_view name) {
  return std::find(footprint_metrics.begin(), footprint_metrics.end(), name) != footprint_metrics.end();
}

}  // namespace tracegate
