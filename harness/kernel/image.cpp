#include "kernel/image.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "kernel/sources/source.h"
#include "sys/elf_file.h"

namespace tracegate {
namespace {

// The build tree that an image lies in, or nothing.
fs::path tree_around(const fs::path& image) {
  fs::path tree = image.lexically_normal().parent_path();
  if (tree.native().ends_with("/" + architecture().boot.image_folder))
    tree = tree.parent_path().parent_path().parent_path();
  return fs::exists(tree / "vmlinux") && fs::exists(tree / ".config") ? tree : fs::path();
}

bool has_dwarf(const fs::path& file) {
  try {
    const auto elf = ElfFile::open(file);
    return elf && elf->has_dwarf();
  } catch (const SystemError&) {
    return false;
  }
}

// `origin` is the package or tree that the spec named; empty for a bare image.
KernelImage with_modules_and_dwarf(KernelImage image, fs::path origin) {
  if (origin.empty()) origin = tree_around(image.file);
  std::vector<fs::path> debug_images{image.file};
  if (!origin.empty()) {
    image.modules = fs::absolute(origin);
    debug_images.push_back(image.modules / "vmlinux");
    image.commit = trim(try_read_file(image.modules / commit_file).value_or(""));
  }
  if (is_plain_name(image.release)) {
    const fs::path installed = "/lib/modules/" + image.release;
    std::error_code ignored;
    if (origin.empty() && fs::is_directory(installed, ignored)) image.modules = installed;
    debug_images.emplace_back("/usr/lib/debug/boot/vmlinux-" + image.release);
  }
  const auto found = std::find_if(debug_images.begin(), debug_images.end(), has_dwarf);
  if (found != debug_images.end()) image.debug_image = *found;
  return image;
}

}  // namespace

std::string start_of_file(const fs::path& file) {
  try {
    return read_some(Fd::open(file, O_RDONLY | O_NONBLOCK).get(), file.native());
  } catch (const SystemError& error) {
    throw InputError(error.what());
  }
}

Strings tree_images() {
  const Architecture::Boot& boot = architecture().boot;
  return {boot.image_folder + "/" + boot.format, "vmlinux"};
}

KernelImage inspect_image(const fs::path& file) {
  const Architecture::Boot& boot = architecture().boot;
  const std::optional<BootHeader> header = boot.header(start_of_file(file));
  if (header) {
    if (fs::file_size(file) < header->least_size) {
      throw InputError(fmt::format("{} is cut short: it has {} bytes of at least {}", file.native(),
                                   fs::file_size(file), header->least_size));
    }
  } else if (const auto elf = ElfFile::open(file); !elf) {
    throw InputError(fmt::format("{} is not a {}, a vmlinux, a .deb, an .rpm or a tar archive", file.native(),
                                 boot.format));
  } else if (!elf->has_note(boot.entry_note_owner, boot.entry_note_type)) {
    throw InputError(
        fmt::format("{} is not a vmlinux that QEMU can enter; build the kernel with {}=y, or give its {}",
                    file.native(), boot.entry_option, boot.format));
  }
  return {fs::absolute(file), hash_file(file), header ? header->release : ""};
}

KernelImage find_kernel_image(const KernelSpec& spec, const Cache& cache, const Notify& notify) {
  cache.hold();
  const FetchedKernel fetched = spec.source->fetch(spec, cache, notify);
  return with_modules_and_dwarf(inspect_image(fetched.image), fetched.origin);
}

}  // namespace tracegate
