#pragma once

// What the kernel's threads do for a workload, on the wall clock.
//
// Nothing tells for whom a kworker works, so where they do enough to matter, what they do in an idle time
// as long is taken off. Work may also be put off by a tick or two. Waiting for that around every process
// would halve the samples and let the CPU cool, so it is done only for a workload that is found to need it.

#include <chrono>
#include <functional>

#include "sys/kernel_threads.h"

namespace tracegate {

class KernelThreadMeter {
 public:
  // Runs the workload, and returns its own CPU time.
  using Work = std::function<double()>;

  bool finds_delayed_work(const Work& work);
  // Their nanoseconds, which noise can put below zero.
  double measure(const Work& work, bool work_is_delayed);

 private:
  double used_in(std::chrono::nanoseconds idle);

  KernelThreads threads_;
  bool are_busy_ = false;
};

}  // namespace tracegate
