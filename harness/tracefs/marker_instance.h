#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>

#include "base/fd.h"

namespace tracegate {

// The instance in which an agent takes the markers of its built-in workload.
inline std::string marker_instance(pid_t agent) {
  return "tracegate_" + std::to_string(agent) + "_marker";
}

// Not open if the agent has no such instance. It may have mounted tracefs for itself alone.
inline Fd open_agents_marker(pid_t agent) {
  for (const char* top : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"}) {
    const std::string instances = "/proc/" + std::to_string(agent) + "/root" + top + "/instances/";
    if (access(instances.c_str(), F_OK) != 0) continue;
    return Fd(open((instances + marker_instance(agent) + "/trace_marker").c_str(), O_WRONLY | O_CLOEXEC));
  }
  return {};
}

}  // namespace tracegate
