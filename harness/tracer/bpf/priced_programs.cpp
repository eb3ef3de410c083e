#include "tracer/bpf/priced_programs.h"

#include "sys/bpf.h"

namespace tracegate {

PricedPrograms::PricedPrograms(Attach attach)
    : attach_(std::move(attach)), programs_(attach_(RingSize::declared)) {}

void PricedPrograms::start() {
  take_lost(buffers());
  at_start_ = totals();
}

void PricedPrograms::stop(Recording& recording) {
  recording.programs = runs_between(at_start_, totals());
  const std::uint64_t lost = take_lost(buffers());
  if (!is_counting_) lost_while_priced_ = lost_while_priced_ || lost > 0;
  // The cost is too low then, however the counting pass goes.
  recording.overflow = std::max<std::uint64_t>(lost, lost_while_priced_ ? 1 : 0);
}

void PricedPrograms::enable_counting() {
  if (!buffers().empty()) {
    programs_.reset();
    programs_ = attach_(RingSize::simulated);
  }
  statistics_ = count_bpf_runs();
  is_counting_ = true;
}

}  // namespace tracegate
