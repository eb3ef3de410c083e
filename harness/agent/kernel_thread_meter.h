#pragma once

// Measures what the kernel's threads do for a workload, on the wall clock.
//
// Nothing tells for whom a kworker works, so their CPU time in an idle period of the same length is
// subtracted. Work may also be deferred by a tick or two. Reading and waiting for it halves the number of
// samples, lets the CPU cool and adds the noise of others' work, so it is done only for a workload that is
// found to need it.

#include <chrono>
#include <functional>

#include "model/messages.h"
#include "sys/kernel_threads.h"

namespace tracegate {

class KernelThreadMeter {
 public:
  // Runs the workload, and returns its own CPU time.
  using Work = std::function<double()>;

  KernelWork seek(const Work& work);
  // Their nanoseconds, which noise can put below zero.
  double measure(const Work& work, KernelWork found);

 private:
  double used_in(std::chrono::nanoseconds idle);
  bool shows_prompt_work(const Work& work);
  bool shows_delayed_work(const Work& work);

  KernelThreads threads_;
};

}  // namespace tracegate
