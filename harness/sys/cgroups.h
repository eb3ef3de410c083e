#pragma once

namespace tracegate {

inline constexpr const char* root_cgroup = "/sys/fs/cgroup";

// Whether version 2 of the hierarchy is mounted there.
bool has_root_cgroup();
// For a guest. False, with errno set, if the kernel has none.
bool mount_root_cgroup();

}  // namespace tracegate
