#pragma once

#include <sys/types.h>

#include "model/plan.h"
#include "tracefs/undo/undo.h"

namespace tracegate {

// A workload's sysctls, cgroup and mounts, for as long as this exists.
class SurroundingsInPlace {
 public:
  // On a live machine, what could not be taken back is Unsupported.
  SurroundingsInPlace(const Workload& workload, bool in_guest);

 private:
  struct Mounts {
    Mounts() = default;
    Mounts(const Mounts&) = delete;
    Mounts& operator=(const Mounts&) = delete;
    ~Mounts();
    Strings folders;
  };

  Undo undo_;
  Mounts mounts_;
};

void move_to_workload_cgroup(pid_t process);

}  // namespace tracegate
