#pragma once

#include "base/files.h"
#include "model/cell.h"

namespace tracegate {

// Adds to the cell's profile the lines of the function that its change is blamed on. `vmlinux` may be empty.
void locate_cause(Cell& cell, const fs::path& vmlinux);

}  // namespace tracegate
