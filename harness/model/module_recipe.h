#pragma once

#include <string>

#include "base/text.h"

namespace tracegate {

// How the kernel module of an outside tool is built.
struct ModuleRecipe {
  // Runs in a folder of its own, with the kernel's headers in $KERNELDIR. $XDG_CACHE_HOME is kept from one
  // build against them to the next.
  Strings command;
  std::string file;         // the module, which the command leaves in its folder
  std::string script;       // if any, it lies there as the file `script`
  std::string package;      // Debian's; if any, it is unpacked there
  Strings programs;         // the paths of those whose change calls for a new build
  std::string mismatch;     // in the output of a failed build, it means that the tool does not fit the kernel
  bool debug_info = false;  // the headers' folder must hold a vmlinux with DWARF
};

}  // namespace tracegate
