#pragma once

// Runs the programs of reference/ in a guest that counts instructions.

#include <map>
#include <string>

#include "base/text.h"

namespace tracegate::bench {

// What the programs printed, as lines of "NAME NUMBER".
using Figures = std::map<std::string, double>;

Strings bare_loop(const std::string& workload);
Figures in_guest(const std::string& kernel, const Strings& command, const Strings& carried = {});

}  // namespace tracegate::bench
