#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "target/cache.h"
#include "target/kernel_spec.h"

namespace tracegate {

// A kernel that QEMU can boot.
struct KernelImage {
  fs::path file;
  std::string hash;
  std::string release;  // empty if the file does not say
  // A package, a build tree or a folder in /lib/modules; empty if there is none. Read it through a
  // ModuleStore, which fetches a package that the cache lacks.
  fs::path modules;
  fs::path debug_image;  // a vmlinux with DWARF; empty if there is none
};

// Where a build tree holds its kernel, the preferred one first.
inline constexpr std::array tree_images{"arch/x86/boot/bzImage", "vmlinux"};

// A source that does not compile, or a configured tree that holds no image. A bisection skips such a commit.
class KernelNotBuilt : public InputError {
 public:
  using InputError::InputError;
};

// Finds, downloads or unpacks the image of a guest's spec. A path that holds no kernel is an InputError.
KernelImage find_kernel_image(const KernelSpec& spec, const Cache& cache, const Notify& notify);

// Throws an InputError unless the file is an x86-64 bzImage, or a vmlinux that QEMU can enter.
KernelImage inspect_image(const fs::path& file);

// The release in a bzImage's header (possibly empty), or nothing if these bytes do not start a bzImage.
std::optional<std::string> bzimage_release(std::string_view start);
// The compressed vmlinux in a whole bzImage; empty if its header points to none.
std::string_view bzimage_payload(std::string_view image);

}  // namespace tracegate
