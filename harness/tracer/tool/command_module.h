#pragma once

#include <vector>

#include "base/files.h"
#include "model/code_map.h"
#include "tracefs/undo/undo.h"

namespace tracegate {

// Throws Unsupported if the kernel takes no modules.
void require_modules();

// Where the loaded modules lie, each named as "[ext4]". The first that holds an address is its module.
std::vector<CodeRange> module_ranges();

// Loads the kernel module of an outside tool, which `undo` unloads. If a module of that name is loaded
// already, it is used, and stays.
void load_tool_module(const fs::path& file, Undo& undo);

}  // namespace tracegate
