#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/files.h"

namespace tracegate {

// tracegate's helper programs and their libraries, by their paths under `folder` on a machine whose C library
// is `libc`, as in "glibc 2.36". Ours goes along unless that one can stand in for it.
std::map<std::string, std::string> remote_programs(const fs::path& folder, std::string_view libc);

}  // namespace tracegate
