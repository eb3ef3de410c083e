#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "target/cache.h"
#include "target/kernel_spec.h"

namespace tracegate {

// A kernel that QEMU can boot.
struct KernelImage {
  fs::path file;
  std::string hash;
  std::string release;  // empty if the file does not say
  // A .deb, a build tree or a folder in /lib/modules; empty if there is none. Read it through a ModuleStore,
  // which fetches a package that the cache lacks.
  fs::path modules;
  fs::path debug_image;  // a vmlinux with DWARF; empty if there is none
};

// Finds, downloads or unpacks the image of a guest's spec. A path that holds no kernel is an InputError.
KernelImage find_kernel_image(const KernelSpec& spec, const Cache& cache, const Notify& notify);

// Throws an InputError unless the file is an x86-64 bzImage, or a vmlinux that QEMU can enter.
KernelImage inspect_image(const fs::path& file);

// The release in a bzImage's header (possibly empty), or nothing if these bytes do not start a bzImage.
std::optional<std::string> bzimage_release(std::string_view start);

}  // namespace tracegate
