#include "target/kernel_image.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "sys/elf_file.h"
#include "target/debian.h"
#include "target/package.h"
#include "target/package_family.h"

namespace tracegate {
namespace {

// Offsets in the setup header of the x86 boot protocol.
constexpr std::size_t setup_sectors_offset = 0x1f1;
constexpr std::size_t payload_paragraphs_offset = 0x1f4;
constexpr std::size_t magic_offset = 0x202;
constexpr std::size_t version_pointer_offset = 0x20e;
constexpr std::size_t header_end = 0x238;
constexpr std::size_t compressed_start_offset = 0x248;
constexpr std::size_t compressed_size_offset = 0x24c;

std::size_t little_endian(std::string_view bytes) {
  std::size_t value = 0;
  for (std::size_t i = bytes.size(); i > 0; --i)
    value = value << 8 | static_cast<unsigned char>(bytes[i - 1]);
  return value;
}

std::size_t setup_size(std::string_view start) {
  return (little_endian(start.substr(setup_sectors_offset, 1)) + 1) * 512;
}

std::size_t bzimage_size(std::string_view start) {
  return setup_size(start) + little_endian(start.substr(payload_paragraphs_offset, 4)) * 16;
}

std::string start_of(const fs::path& file) {
  try {
    return read_some(Fd::open(file, O_RDONLY | O_NONBLOCK).get(), file.native());
  } catch (const SystemError& error) {
    throw InputError(error.what());
  }
}

fs::path image_in_tree(const fs::path& tree) {
  for (const char* name : tree_images) {
    if (fs::exists(tree / name)) return tree / name;
  }
  const std::string problem = fmt::format(
      "{} holds neither arch/x86/boot/bzImage nor vmlinux; build the kernel first", tree.native());
  if (fs::exists(tree / ".config")) throw KernelNotBuilt(problem);
  throw InputError(problem);
}

fs::path image_in_package(const fs::path& package, const Cache& cache) {
  // The image may come from any of the family.
  const std::string name = "package-" + hash_package_family(package_family(package));
  const Fd lock = cache.lock(name);
  fs::path image = cache.mark_used(cache.kernels() / name / "vmlinuz");
  if (!fs::exists(image)) write_file_atomically(image, read_packaged_kernel(package));
  return image;
}

// The build tree that an image lies in, or nothing.
fs::path tree_around(const fs::path& image) {
  fs::path tree = image.lexically_normal().parent_path();
  if (tree.native().ends_with("/arch/x86/boot")) tree = tree.parent_path().parent_path().parent_path();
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
KernelImage with_companions(KernelImage image, fs::path origin) {
  if (origin.empty()) origin = tree_around(image.file);
  std::vector<fs::path> debug_images{image.file};
  if (!origin.empty()) {
    image.modules = fs::absolute(origin);
    debug_images.push_back(image.modules / "vmlinux");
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

std::optional<std::string> bzimage_release(std::string_view start) {
  if (start.size() < header_end || start.substr(magic_offset, 4) != "HdrS") return std::nullopt;
  const std::size_t pointer = little_endian(start.substr(version_pointer_offset, 2));
  if (pointer == 0 || pointer + 0x200 >= start.size()) return "";
  const std::string_view version = start.substr(pointer + 0x200, 64);
  return std::string(version.substr(0, version.find_first_of(std::string_view(" \0", 2))));
}

std::string_view bzimage_payload(std::string_view image) {
  if (image.size() < compressed_size_offset + 4) return {};
  const std::size_t start = setup_size(image) + little_endian(image.substr(compressed_start_offset, 4));
  std::string_view payload =
      image.substr(std::min(start, image.size()), little_endian(image.substr(compressed_size_offset, 4)));
  // The build appends the unpacked size, unless gzip's own trailer ends with it.
  if (payload.size() >= 4 && !payload.starts_with("\x1f\x8b")) payload.remove_suffix(4);
  return payload;
}

KernelImage inspect_image(const fs::path& file) {
  const std::string start = start_of(file);
  const std::optional<std::string> release = bzimage_release(start);
  if (release) {
    // The header rounds the size up to 16 bytes.
    if (fs::file_size(file) + 16 <= bzimage_size(start)) {
      throw InputError(fmt::format("{} is cut short: it has {} bytes of {}", file.native(),
                                   fs::file_size(file), bzimage_size(start)));
    }
  } else if (const auto elf = ElfFile::open(file); !elf) {
    throw InputError(file.string() + " is not a bzImage, a vmlinux, a .deb or an .rpm");
  } else if (constexpr unsigned pvh_entry = 18; !elf->has_note("Xen", pvh_entry)) {
    throw InputError(fmt::format(
        "{} is not a vmlinux that QEMU can enter; build the kernel with CONFIG_PVH=y, or give its bzImage",
        file.native()));
  }
  return {fs::absolute(file), hash_file(file), release.value_or("")};
}

KernelImage find_kernel_image(const KernelSpec& spec, const Cache& cache, const Notify& notify) {
  cache.hold();
  if (spec.kind == KernelSpec::Kind::debian) {
    const fs::path image = cache.mark_used(fetch_debian_kernel(spec.debian, cache, notify));
    return with_companions(inspect_image(image), package_beside(image));
  }
  // It may be a tree from `kernel build`.
  const fs::path path = cache.mark_used(spec.text);
  if (fs::is_directory(path)) return with_companions(inspect_image(image_in_tree(path)), path);
  if (!is_package(start_of(path))) return with_companions(inspect_image(path), {});
  return with_companions(inspect_image(image_in_package(path, cache)), path);
}

}  // namespace tracegate
