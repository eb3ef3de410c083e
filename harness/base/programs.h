#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/files.h"

namespace tracegate {

// The value of an environment variable, or "" if it is not set.
std::string environment_variable(const char* name);

// The executable regular file that `name` means for a command that runs in `folder`: relative to `folder`
// if the name has a slash, else the first on $PATH, /usr/sbin and /sbin. The path is absolute and lexically
// normal. Symbolic links stay, as a program may act on the name that it was called by.
std::optional<fs::path> find_program(std::string_view name, const fs::path& folder);

// Why the kernel would refuse to start this script, such as "has no #! line", or "" if it would not.
std::string script_problem(const fs::path& program);

}  // namespace tracegate
