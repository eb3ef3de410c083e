#pragma once

// The arithmetic of the instruction clock: from the meter's readings to the cost of a round.

#include <vector>

#include "model/messages.h"

namespace tracegate {

// A number of instructions, and the windows in which they were executed. Arithmetic keeps the two in step, so
// a profile adds up to the cost.
struct Account {
  double instructions = 0;
  std::vector<WindowWeight> windows;

  Account& add(const Account& other, double times) {
    instructions += other.instructions * times;
    for (const WindowWeight& part : other.windows) {
      windows.push_back({part.window, part.kernel_only, part.weight * times});
    }
    return *this;
  }
};

struct RoundAccounts {
  Account during;  // the work, less the timer ticks
  Account after;   // the idle time that follows
};

struct MeterReadings {
  double executed = 0;  // instructions, by QEMU's count
  double elapsed = 0;   // on the guest's clock, which idle time moves too
  double ticks = 0;     // that fell due meanwhile
};
// An idle CPU may skip its ticks, so only those of the busy time are sure to have happened.
double ticks_taken(const MeterReadings& readings);

// Work that operations put off (RCU callbacks, freeing) comes to far more than the kernel's own housekeeping,
// which lands in the idle time by luck. The ramp keeps a figure near the limit from jumping.
inline constexpr double housekeeping = 30'000;
// The share of `excess` that is cost. `excess` is what ran in the idle time, less an empty round's.
double deferred_share(double excess, double noise = housekeeping);
// The cost of a round's operations, less the harness's own work, which `empty` has measured.
Account net_cost(RoundAccounts round, const RoundAccounts& empty);

inline constexpr unsigned fewest_rounds = 5;
// Whether to take another sample, with `spent` instructions used so far.
bool needs_more(const std::vector<double>& samples, double spent, const Workload& workload);

}  // namespace tracegate
