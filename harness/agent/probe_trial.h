#pragma once

#include <functional>

#include "agent/host_link.h"
#include "model/trial.h"

namespace tracegate {

// `done` gets the outcome. In a guest that is before the clean-up, which nobody there needs.
void try_probe(const TrialRequest& request, HostLink& link,
               const std::function<void(const TrialOutcome&)>& done);

}  // namespace tracegate
