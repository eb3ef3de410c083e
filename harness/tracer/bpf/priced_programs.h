#pragma once

#include <functional>

#include "base/fd.h"
#include "tracer/bpf/programs.h"

namespace tracegate {

// A user's BPF programs as a tracer runs them: first as they are, for their cost, and then with the
// bookkeeping that counts their runs and their losses.
class PricedPrograms {
 public:
  using Attach = std::function<std::unique_ptr<BpfPrograms>(RingSize)>;
  explicit PricedPrograms(Attach attach);

  std::vector<ProgramRuns> totals() const { return programs_->totals(); }
  BpfBuffers buffers() const { return programs_->buffers(); }

  // stop() fills in `programs` and `overflow`, for the time since start().
  void start();
  void stop(Recording& recording);
  void enable_counting();

 private:
  Attach attach_;
  std::unique_ptr<BpfPrograms> programs_;
  std::vector<ProgramRuns> at_start_;
  Fd statistics_;
  bool is_counting_ = false;
  bool lost_while_priced_ = false;
};

}  // namespace tracegate
