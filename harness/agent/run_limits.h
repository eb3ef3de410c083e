#pragma once

// The limits on what a request runs: its time, and the size of its output.
//
// When a request's time limit passes, the host cannot tell a kernel that hangs from a workload that is slow.
// One is the kernel's fault and the other is not, so the agent is woken to look. If it cannot even do that,
// the host takes the kernel for hung.

#include <functional>
#include <string>
#include <vector>

#include "model/messages.h"
#include "sys/waiting.h"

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

// Some of a user's output goes to files in memory, since reading a pipe would add to the cost. A guest's
// memory bounds those. On a live machine they are looked at now and then.

// When to look next; never, in a guest.
Deadline next_flood_check();
// Throws an Error if one of the files is past the limit. Negative descriptors are ignored.
void check_for_flood(const std::vector<int>& files);

}  // namespace tracegate
