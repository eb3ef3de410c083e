#pragma once

// Kernel files for tests.

#include <string>

#include "base/files.h"

namespace tracegate::made_up {

// A header that passes for a kernel's, and cannot boot.
std::string bzimage(const std::string& release = "6.99.1-test");

// Builds a .deb that holds one file. `compression` is as dpkg-deb names it.
void write_package(const fs::path& package, const fs::path& file, std::string_view contents,
                   const std::string& compression = "none");

}  // namespace tracegate::made_up
