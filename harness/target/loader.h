#pragma once

// What a dynamic program needs in order to run elsewhere: in a guest, or over ssh.

#include <string>
#include <vector>

#include "base/files.h"

namespace tracegate {

// Of a dynamic ELF file for this machine, or of any of our own programs; with the loader.
std::vector<fs::path> libraries_of(const fs::path& file);

// The file itself, unless it is one of our programs from the relocatable archive. Those map their own loader,
// which orders their address space differently, and the cost of a uprobe depends on that order. So the
// archive also holds each as it was built, for wherever the loader's path can be known.
fs::path ordinary_form(const fs::path& file);

// The bytes of a program, changed to name another loader.
std::string with_loader(std::string program, const std::string& loader);

}  // namespace tracegate
