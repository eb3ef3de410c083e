#pragma once

#include <vector>

#include "base/files.h"
#include "model/code_map.h"
#include "tracefs/undo/undo.h"

namespace tracegate {

// Throws Unsupported if the kernel takes no modules.
void require_modules();

// Where the modules lie that a preset has named tracegate_*. Their tools unload them, symbols and all, before
// a cost is explained.
std::vector<CodeRange> tool_module_ranges();

// Loads the kernel module of an outside tool, which `undo` unloads. If a module of that name is loaded
// already, it is used, and stays.
void load_tool_module(const fs::path& file, Undo& undo);

}  // namespace tracegate
