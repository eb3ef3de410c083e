#pragma once

// All that a tracer could leave on a machine. It shares no code with what undoes changes.

#include <map>
#include <string>
#include <vector>

#include "base/text.h"

namespace tracegate::live {

using State = std::map<std::string, std::string>;

// Every file of tracefs that holds a setting or records, the sysctls of tracing, processes, mounts and
// temporary files.
State machine_state();
// The kernel frees these a moment after their last user has gone.
State bpf_objects();
Strings differences(const State& before, const State& after);

struct Task {
  int pid = 0;
  int parent = 0;
  std::string name;
};
// Neither kernel threads nor zombies.
std::vector<Task> tasks();

}  // namespace tracegate::live
