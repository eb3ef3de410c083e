#pragma once

// The CPU time of the kernel's own threads, such as kworkers. Nothing tells on whose behalf one runs, so a
// caller has to compare a stretch of work with an idle one.

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <set>

namespace tracegate {

class KernelThreads {
 public:
  // False in a container or where /proc hides other users' processes.
  static bool are_visible();

  // Waits for those that run to finish, and returns the nanoseconds that all have used since the last call.
  std::uint64_t settle_and_read();

 private:
  void settle();

  std::map<pid_t, std::uint64_t> cpu_ns_;
  std::set<pid_t> restless_;  // never went idle when waited for, so their work is not ours
};

}  // namespace tracegate
