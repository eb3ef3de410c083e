#include "model/validation.h"

namespace tracegate {

bool ProbeReport::fails_gate(bool strict) const {
  if (expected || status == ProbeStatus::ok || status == ProbeStatus::error) return false;
  return status < ProbeStatus::unexercised || strict;
}

Verdict verdict_of(const Validation& validation) {
  bool is_complete = !validation.probes.empty();
  for (const ProbeReport& probe : validation.probes) {
    if (probe.fails_gate(validation.strict)) return Verdict::fail;
    if (probe.status == ProbeStatus::error) is_complete = false;
  }
  return is_complete ? Verdict::pass : Verdict::incomplete;
}

}  // namespace tracegate
