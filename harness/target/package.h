#pragma once

#include <string>
#include <string_view>

#include "base/files.h"

namespace tracegate {

// The kernel image inside a .deb. Nothing is written, so no path in the package is ever used.
// A package that is damaged or holds no kernel is an InputError.
std::string read_packaged_kernel(const fs::path& package);

// An initramfs that holds `init` and the console, byte for byte the same on every call.
std::string make_initramfs(std::string_view init);

}  // namespace tracegate
