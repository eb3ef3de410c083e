#pragma once

// From the text of --kernel to a file that QEMU can boot, with its modules, config and debug symbols.
//
// A stock kernel boots as it is, so nothing here patches or repacks one, and nothing is installed: packages
// are read where they lie, without root. Whatever is downloaded or unpacked goes to the cache under a hash
// of its contents or Debian's name for it, so runs can share it and work offline.

#include <string>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/text.h"
#include "cache/cache.h"
#include "kernel/spec.h"

namespace tracegate {

// A kernel that QEMU can boot.
struct KernelImage {
  fs::path file;
  std::string hash;
  std::string release;  // empty if the file does not say
  // A package, a build tree or a folder in /lib/modules; empty if there is none. Read it through a
  // ModuleStore.
  fs::path modules;
  fs::path debug_image;  // a vmlinux with DWARF; empty if there is none
  std::string commit;    // see Environment
  const Architecture* architecture = &native_architecture();
};

// Where `kernel build` notes the commit of its source.
inline constexpr const char* commit_file = "tracegate-commit";

// Where a build tree holds its kernel, the preferred one first.
Strings tree_images();

// A source that does not compile, or a configured tree that holds no image. A bisection skips such a commit.
class KernelNotBuilt : public InputError {
 public:
  using InputError::InputError;
};

// Finds, downloads or unpacks the image of a guest's spec. A path that holds no kernel is an InputError.
KernelImage find_kernel_image(const KernelSpec& spec, const Cache& cache, const Notify& notify);

// Whether it is in an architecture's boot format, as it is or compressed.
bool is_boot_image(const fs::path& file);

// Throws an InputError unless it is that, or a vmlinux that QEMU can enter.
KernelImage inspect_image(const fs::path& file);

// Enough of it to tell its kind. A file that cannot be read is an InputError.
std::string start_of_file(const fs::path& file);

}  // namespace tracegate
