#include "model/wall.h"

namespace tracegate {

std::string_view Disturbance::remedy() const {
  switch (kind) {
    case Kind::governor:
      return "run `cpupower frequency-set --governor performance`";
    case Kind::turbo:
      return "write 1 to intel_pstate/no_turbo, or 0 to cpufreq/boost, in /sys/devices/system/cpu";
    case Kind::steal:
      return "use dedicated CPUs or bare metal, or count instructions in a guest with --kernel";
    case Kind::load:
      return "stop them, or give tracegate a CPU of its own with a cpuset, or with isolcpus and taskset";
    case Kind::smt_sibling:
      return "keep that CPU idle, or write off to /sys/devices/system/cpu/smt/control";
    case Kind::other_tracer:
      break;
  }
  return "wait until it has ended: its cost is in every figure, the control's too";
}

}  // namespace tracegate
