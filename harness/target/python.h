#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"

namespace tracegate {

// What a Python interpreter needs beside its own file.
struct PythonInstallation {
  fs::path executable;          // the real one, if it was called through a wrapper such as pyenv's
  std::vector<fs::path> files;  // its standard library, without tests, build files and installed packages
};

bool is_named_like_python(const std::string& name);

// Asks the program, if it is named like an interpreter. Nothing if it is not, or does not answer like one.
std::optional<PythonInstallation> find_python(const fs::path& program);

// Files lose their dates in a guest, where Python would then compile every module anew. For a .pyc that is
// valid here, this is a header that has it trusted as it is. Else it is empty.
std::string trusted_bytecode_header(const fs::path& file);

}  // namespace tracegate
