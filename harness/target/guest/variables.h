#pragma once

#include "target/bundle.h"

namespace tracegate {

// A guest's whole environment, as NAME=value. It is the same for every caller, since each further variable or
// folder to search would add to a command's cost, and could hold secrets. Of the caller's search paths, only
// the folders in which carried programs and libraries were found go in. `folder` is where commands run.
Strings guest_variables(const Bundle& files, const fs::path& folder);

}  // namespace tracegate
