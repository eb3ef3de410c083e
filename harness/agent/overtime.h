#pragma once

// When a request's time limit passes, the host cannot tell a kernel that hangs from a workload that is slow.
// One is the kernel's fault and the other is not, so the agent is woken to look. If it cannot even do that,
// the host takes the kernel for hung.

#include <functional>
#include <string>

#include "model/messages.h"

namespace tracegate {

// At the limit, the wait that is under way calls `conclude`, and then throws Interrupted.
void watch_for_overtime(const Request& request, bool in_guest, std::function<void(Reply)> conclude);

// While this exists, that reply ends with the last lines of a program's output.
class ShownOnOvertime {
 public:
  explicit ShownOnOvertime(std::function<std::string()> output);
  ShownOnOvertime(const ShownOnOvertime&) = delete;
  ShownOnOvertime& operator=(const ShownOnOvertime&) = delete;
  ~ShownOnOvertime();
};

}  // namespace tracegate
