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

// The kernel module of an outside tool. One of its name that is loaded already is used, and stays.
class LoadedModule {
 public:
  explicit LoadedModule(const fs::path& file);

 private:
  Undo undo_;
};

}  // namespace tracegate
