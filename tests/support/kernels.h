#pragma once

// Kernel files for tests.

#include <map>
#include <string>

#include "base/files.h"

namespace tracegate::made_up {

// A header that passes for a kernel's, and cannot boot.
std::string bzimage(const std::string& release = "6.99.1-test");

// Builds a .deb. `files` has the contents by their paths, and `compression` is as dpkg-deb names it.
void write_package(const fs::path& package, const std::map<std::string, std::string>& files,
                   const std::string& compression = "none");
// The same with one file.
void write_package(const fs::path& package, const fs::path& file, std::string_view contents,
                   const std::string& compression = "none");

// Builds a gzipped tar archive, and returns its path.
fs::path write_tar(const fs::path& archive, const std::map<std::string, std::string>& files);

// Builds NAME-6.99.1-1.x86_64.rpm in the folder, with rpmbuild. `files` has the contents by their paths.
void write_rpm(const fs::path& folder, const std::string& name,
               const std::map<std::string, std::string>& files);

}  // namespace tracegate::made_up
