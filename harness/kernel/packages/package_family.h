#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace tracegate {

// The package, and after it those in its folder that hold more of the same kernel: kernel-core and
// kernel-modules of one version, or linux-image and linux-modules. They are known by their files' names.
std::vector<fs::path> package_family(const fs::path& package);

// Changes with the contents of any of them.
std::string hash_package_family(const std::vector<fs::path>& family);

}  // namespace tracegate
