#pragma once

// What tracegate takes from Debian's archive. Each function puts packages into `folder`, and installs
// nothing.

#include <string>
#include <vector>

#include "kernel/debian/archive.h"
#include "kernel/debian/kernel_names.h"

namespace tracegate {

// The image, modules and config of one of `offered`, which are in one package or are split over several.
// The modules and the config are left out if the archive has dropped them.
void download_debian_kernel(DebianArchive& archive, const DebianPackages& offered, const DebianKernel& kernel,
                            const fs::path& folder, const Notify& notify);

// All that it takes to build a module. `release` is one that spec_of_debian_release() knows.
std::vector<fs::path> download_debian_headers(DebianArchive& archive, const std::string& release,
                                              const fs::path& folder, const Notify& notify);

// The package with that kernel's vmlinux and DWARF.
fs::path download_debian_debug_image(DebianArchive& archive, const std::string& release,
                                     const fs::path& folder, const Notify& notify);

// Empty unless this machine runs Debian.
std::string debian_codename_of_host();

// A package that has to fit a tool on this machine, and so comes from this machine's release. Throws
// Unsupported unless that is one of Debian's.
fs::path download_host_package(DebianArchive& archive, const std::string& name, const fs::path& folder);

}  // namespace tracegate
