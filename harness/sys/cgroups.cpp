#include "sys/cgroups.h"

#include <sys/mount.h>

#include "base/files.h"

namespace tracegate {

bool has_root_cgroup() {
  return fs::exists(fs::path(root_cgroup) / "cgroup.controllers");
}

bool mount_root_cgroup() {
  return has_root_cgroup() || mount("cgroup2", root_cgroup, "cgroup2", 0, nullptr) == 0;
}

}  // namespace tracegate
