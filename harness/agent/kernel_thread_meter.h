#pragma once

// What the kernel's threads do for a workload, on the wall clock.
//
// Nothing tells for whom a kworker works, so where they do enough to matter, what they do in an idle time
// as long is taken off. Work may also be put off by a tick or two. Waiting for that after every process would
// halve the samples, so the first few processes look for it, and the others wait only if it was found.

#include <chrono>
#include <functional>

#include "sys/kernel_threads.h"

namespace tracegate {

class KernelThreadMeter {
 public:
  // Their nanoseconds, which noise can put below zero. `work` returns its own CPU time.
  double measure(const std::function<double()>& work);

 private:
  double used_in(std::chrono::nanoseconds idle);

  KernelThreads threads_;
  unsigned looks_left_ = 2;  // one for a traced process, and one for its control
  bool work_is_delayed_ = false;
  bool are_busy_ = false;
};

}  // namespace tracegate
