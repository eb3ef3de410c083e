#include "kernel/image.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "kernel/packages/package.h"
#include "kernel/sources/source.h"
#include "sys/elf_file.h"

namespace tracegate {
namespace {

// The build tree that an image lies in, or nothing.
fs::path tree_around(const fs::path& image) {
  fs::path tree = image.lexically_normal().parent_path();
  for (const Architecture* const one : architectures()) {
    if (tree.native().ends_with("/" + one->boot.image_folder))
      tree = tree.parent_path().parent_path().parent_path();
  }
  return fs::exists(tree / "vmlinux") && fs::exists(tree / ".config") ? tree : fs::path();
}

const Architecture* architecture_of_image(std::string_view start) {
  const auto found = std::ranges::find_if(
      architectures(), [&](const Architecture* one) { return one->boot.header(start).has_value(); });
  return found == architectures().end() ? nullptr : *found;
}

// An arm64 kernel cannot unpack itself. Distributions gzip it, or put it inside a small EFI program.
bool is_wrapped(std::string_view start) {
  return start.starts_with("\x1f\x8b") ||
         (start.starts_with("MZ") && start.size() >= 16 && start.substr(4, 4) == "zimg");
}

// Empty if it is damaged.
std::string unwrapped(const fs::path& file) {
  std::string bytes = read_file(file);
  if (bytes.starts_with("MZ")) {
    std::array<std::uint32_t, 2> offset_and_size{};
    bytes.copy(reinterpret_cast<char*>(offset_and_size.data()), sizeof offset_and_size, 8);
    bytes = bytes.substr(std::min<std::size_t>(offset_and_size[0], bytes.size()), offset_and_size[1]);
  }
  try {
    return decompress(std::move(bytes));
  } catch (const Error&) {
    return "";
  }
}

// The banner comes twice if the build has stamped it late, and both have the release.
std::string release_in_banner(std::string_view kernel) {
  constexpr std::string_view opening = "Linux version ";
  for (std::size_t at = 0; (at = kernel.find(opening, at)) != std::string_view::npos;) {
    const std::string_view rest = kernel.substr(at += opening.size(), 65);
    if (contains(rest, " ") && std::isdigit(static_cast<unsigned char>(rest[0])) != 0)
      return std::string(rest.substr(0, rest.find(' ')));
  }
  return "";
}

// QEMU 7.2 unpacks only gzip, and would do so at each start.
fs::path bootable_form(const fs::path& file, const Cache& cache) {
  if (!is_wrapped(start_of_file(file))) return file;
  fs::path plain = cache.mark_used(cache.kernels() / ("package-" + hash_file(file)) / "Image");
  if (fs::exists(plain)) return plain;
  const std::string kernel = unwrapped(file);
  if (architecture_of_image(kernel) == nullptr) return file;
  write_file_atomically(plain, kernel);
  return plain;
}

bool has_dwarf(const fs::path& file) {
  try {
    const auto elf = ElfFile::open(file);
    return elf && elf->has_dwarf();
  } catch (const SystemError&) {
    return false;
  }
}

// `origin` is the package or tree that it came from; empty for a bare image.
KernelImage with_modules_and_dwarf(KernelImage image, const fs::path& origin) {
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
  Strings images;
  for (const Architecture* const one : architectures())
    images.push_back(one->boot.image_folder + "/" + one->boot.format);
  images.emplace_back("vmlinux");
  return images;
}

bool is_boot_image(const fs::path& file) {
  const std::string start = start_of_file(file);
  return architecture_of_image(is_wrapped(start) ? unwrapped(file) : start) != nullptr;
}

KernelImage inspect_image(const fs::path& file) {
  const bool is_packed = is_wrapped(start_of_file(file));
  const std::string start = is_packed ? unwrapped(file) : start_of_file(file);
  KernelImage image{.file = fs::absolute(file), .architecture = architecture_of_image(start)};
  if (image.architecture != nullptr) {
    const BootHeader header = image.architecture->boot.header(start).value();
    if (fs::file_size(file) < header.least_size) {
      throw InputError(fmt::format("{} is cut short: it has {} bytes of at least {}", file.native(),
                                   fs::file_size(file), header.least_size));
    }
    image.release =
        !header.release.empty() ? header.release : release_in_banner(is_packed ? start : read_file(file));
  } else if (const auto elf = ElfFile::open(file); !elf) {
    throw InputError(fmt::format(
        "{} is not a bzImage, an arm64 Image, a vmlinux, a .deb, an .rpm or a tar archive", file.native()));
  } else if (image.architecture = elf->architecture(); image.architecture == nullptr) {
    throw InputError(fmt::format("{} is for neither {}", file.native(),
                                 replace_all(architecture_names(), " or ", " nor ")));
  } else if (const auto& boot = image.architecture->boot; boot.entry_option.empty()) {
    throw InputError(
        fmt::format("QEMU cannot enter {}, which is for {}; give the kernel's {}, or its build tree",
                    file.native(), image.architecture->name, boot.format));
  } else if (!elf->has_note(boot.entry_note_owner, boot.entry_note_type)) {
    throw InputError(
        fmt::format("{} is not a vmlinux that QEMU can enter; build the kernel with {}=y, or give its {}",
                    file.native(), boot.entry_option, boot.format));
  }
  image.hash = hash_file(file);
  return image;
}

KernelImage find_kernel_image(const KernelSpec& spec, const Cache& cache, const Notify& notify) {
  cache.hold();
  const FetchedKernel fetched = spec.source->fetch(spec, cache, notify);
  return with_modules_and_dwarf(
      inspect_image(bootable_form(fetched.image, cache)),
      fetched.origin.empty() ? tree_around(fs::absolute(fetched.image)) : fetched.origin);
}

}  // namespace tracegate
