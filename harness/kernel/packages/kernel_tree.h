#pragma once

// A kernel in tar archives: the layers of an OCI image, the output of `make tar-pkg`, or a build tree.
//
// Publishers differ in where they put things: /boot and /usr/lib/modules in ci-kernels, and the same under
// /data/kernels/NAME in little-vm-helper. So files are known by their names, wherever they lie.

#include <vector>

#include "base/files.h"

namespace tracegate {

// Whether the file is a tar archive, compressed or not.
bool is_tar_archive(const fs::path& file);

// Puts the one kernel of the archives at `image`. The folder `modules` gets its modules and, as a build tree
// has them, its .config and vmlinux. Later archives lie over earlier ones, as the layers of an image do.
// Archives that hold no kernel or several are an InputError, and damage is an Error.
void unpack_kernel_tree(const std::vector<fs::path>& archives, const fs::path& image,
                        const fs::path& modules);

}  // namespace tracegate
