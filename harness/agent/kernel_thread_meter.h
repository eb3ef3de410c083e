#pragma once

// What the kernel's threads do for a workload, on the wall clock.
//
// Nothing tells for whom a kworker works, so what they do in an idle time as long is taken off. Work may also
// be put off by a tick or two. That reading and waiting halves the samples, lets the CPU cool and adds the
// noise of others' work, so it is done only for a workload that is found to need it.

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
