#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace tracegate {

// The CPU time of all threads of a process. Nothing if it is gone, or if `pid` is a thread other than the
// leader.
std::optional<std::uint64_t> process_cpu_ns(pid_t pid);

// That of the children that a process has waited for. The kernel rounds it down to ticks of 10 ms.
struct ReapedCpuTime {
  std::uint64_t least_ns = 0;
  std::uint64_t most_ns = 0;
};
ReapedCpuTime reaped_cpu_time(pid_t pid);

// That of a child of ours that has ended and is not yet reaped, with all that it waited for.
std::uint64_t ended_child_cpu_ns(pid_t child);

}  // namespace tracegate
