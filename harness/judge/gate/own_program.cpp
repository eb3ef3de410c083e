#include "judge/gate/own_program.h"

#include <cmath>

#include "model/names.h"

namespace tracegate {
namespace {

constexpr const char* mispredicted = name_of_event(CpuEvent::mispredicted_returns);

double mispredicted_in_user_space(const auto& cell) {
  return value_in(cell.cpu_events.value().in_user_space, mispredicted);
}

// An overhead that was taken from the tracer's own functions holds none of them.
double mispredicted_in_overhead(const auto& cell, const auto& control) {
  if (is_overhead_by_function(cell.metrics)) return 0;
  return mispredicted_in_user_space(cell) - mispredicted_in_user_space(control);
}

}  // namespace

std::optional<OwnProgramGrowth> own_program_growth(CellAndBaseline cell, CellAndBaseline control,
                                                   const MachineProfile* machine) {
  const Metric* const now = find_metric(control.now.metrics, metric::user_cost);
  const Metric* const before = find_metric(control.before.metrics, metric::user_cost);
  if (!control.now.is_builtin() || now == nullptr || before == nullptr) return std::nullopt;
  // Any fraction of an instruction comes from translation blocks that QEMU restarted after an interrupt.
  OwnProgramGrowth growth{std::round(now->value - before->value)};
  if (machine == nullptr || !control.now.cpu_events || !control.before.cpu_events) return growth;

  EventRates changes =
      difference_of({control.now.cpu_events->in_user_space}, {control.before.cpu_events->in_user_space})
          .counts;
  // Our loop makes the same system calls in every build.
  changes.erase(name_of_event(CpuEvent::system_calls));
  changes.erase(mispredicted);
  for (auto& [event, change] : changes) change = std::round(change);
  growth.cycles = machine->cycles_of(growth.instructions, changes);

  // When the kernel spoils the return stack, as a context switch or a return probe does, every frame around
  // the system call is mispredicted. That is the kernel's doing, unless libc has changed the number of
  // frames.
  if (value_in(changes, name_of_event(CpuEvent::user_returns)) == 0 || !cell.now.cpu_events ||
      !cell.before.cpu_events)
    return growth;
  const double price = machine->price_of(mispredicted);
  growth.cycles += price * (mispredicted_in_user_space(cell.now) - mispredicted_in_user_space(cell.before));
  growth.cycles_overhead = price * (mispredicted_in_overhead(cell.now, control.now) -
                                    mispredicted_in_overhead(cell.before, control.before));
  return growth;
}

}  // namespace tracegate
