#pragma once

#include "agent/host_link.h"

namespace tracegate {

// Runs a command with tracefs mounted, passes on its output, and returns its status as a shell would.
int execute(const Strings& command, HostLink& link);

}  // namespace tracegate
