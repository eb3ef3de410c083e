#pragma once

// The requests that are not measurements.

#include <functional>

#include "agent/host_link.h"
#include "model/trial.h"

namespace tracegate {

// Runs a command with tracefs mounted, passes on its output, and returns its status as a shell would.
int execute(const Strings& command, HostLink& link);

// On this kernel: the contents for a Fetch, or "" if they cannot be had.
std::string fetch_here(const Fetch& fetch);

// Loads and fires a probe. `done` gets the outcome; in a guest before the clean-up, since the guest is thrown
// away.
void try_probe(const TrialRequest& request, HostLink& link,
               const std::function<void(const TrialOutcome&)>& done);

}  // namespace tracegate
