#include "kernel/packages/kernel_tree.h"

#include <archive.h>
#include <fmt/format.h>

#include <map>
#include <memory>

#include "arch/architecture.h"
#include "base/error.h"
#include "base/text.h"
#include "kernel/image.h"
#include "kernel/packages/unpack.h"

namespace tracegate {
namespace {

// Where each regular file has been unpacked, by its path in the archives.
using UnpackedFiles = std::map<fs::path, fs::path>;
using TarReader = std::unique_ptr<archive, decltype(&archive_read_free)>;

// Null if the file is no tar archive.
TarReader open_tar(const fs::path& file) {
  TarReader reader(archive_read_new(), archive_read_free);
  archive_read_support_filter_all(reader.get());
  archive_read_support_format_tar(reader.get());
  if (archive_read_open_filename(reader.get(), file.c_str(), 65536) != ARCHIVE_OK) reader.reset();
  return reader;
}

bool is_named(const fs::path& path, const Strings& patterns) {
  return std::ranges::any_of(patterns,
                             [&](const std::string& one) { return matches_glob(path.filename(), one); });
}

bool is_image_file(const fs::path& path) {
  return is_named(path, {"vmlinuz", "vmlinuz-*", "bzImage", "Image", "Image.gz"});
}

bool is_module_file(const fs::path& path) {
  return is_named(path, {"*.ko", "*.ko.xz", "*.ko.zst", "*.ko.gz"});
}

bool is_part_of_kernel(const fs::path& path) {
  const fs::path folder = path.parent_path();
  return is_image_file(path) || is_module_file(path) || is_named(path, {"vmlinux", "vmlinux-*", ".config"}) ||
         (is_named(path, {"config-*"}) && folder.filename() == "boot") ||
         (is_named(path, {"config"}) && folder.parent_path().filename() == "modules");
}

// A layer deletes NAME of those below it with a file .wh.NAME, and all in a folder with .wh..wh..opq.
void apply_whiteout(const fs::path& marker, UnpackedFiles& files) {
  const std::string name = marker.filename().native().substr(std::string_view(".wh.").size());
  const fs::path gone = "/" / marker.parent_path() / (name == ".wh..opq" ? "" : name);
  std::erase_if(files, [&](const auto& file) { return is_within("/" / file.first, gone); });
}

void add_layer(const fs::path& layer, const fs::path& folder, UnpackedFiles& files) {
  const TarReader reader = open_tar(layer);
  if (!reader) throw InputError("it has a part that is no tar archive");
  std::vector<fs::path> taken;
  unpack_members(reader.get(), folder, [&](const fs::path& member) {
    if (is_named(member, {".wh.*"})) {
      apply_whiteout(member, files);
      return Unpacking::skip;
    }
    if (!is_part_of_kernel(member)) return Unpacking::skip;
    taken.push_back(member);
    return Unpacking::take;
  });
  for (const fs::path& member : taken) {
    files.erase(member);
    // A link could lead to a file of this machine.
    const fs::path file = fs::canonical(folder) / member;
    if (fs::is_regular_file(fs::symlink_status(file)) && fs::canonical(file) == file)
      files.emplace(member, file);
  }
}

// A build tree has further files of these names deeper down. Empty if there is none.
fs::path shallowest(const UnpackedFiles& files, const Strings& patterns) {
  const auto depth = [](const fs::path& path) { return std::distance(path.begin(), path.end()); };
  fs::path best;
  for (const auto& [path, unpacked] : files) {
    if (is_named(path, patterns) && (best.empty() || depth(path) < depth(best))) best = path;
  }
  return best.empty() ? best : files.at(best);
}

KernelImage only_kernel(const UnpackedFiles& files) {
  std::map<std::string, KernelImage> kernels;
  Strings names;
  for (const auto& [path, unpacked] : files) {
    // A build tree has both.
    if (path.filename() == "Image.gz" && files.contains(path.parent_path() / "Image")) continue;
    if (!is_image_file(path) || !is_boot_image(unpacked)) continue;
    const KernelImage kernel = inspect_image(unpacked);
    if (kernels.emplace(kernel.hash, kernel).second) names.push_back(path);
  }
  if (kernels.size() > 1) throw InputError("it holds several kernels: " + join(names, ", "));
  if (kernels.size() == 1) return kernels.begin()->second;
  const fs::path vmlinux = shallowest(files, {"vmlinux", "vmlinux-[0-9]*"});
  if (vmlinux.empty())
    throw InputError("it holds no vmlinuz, bzImage, Image or vmlinux for " + architecture_names());
  return inspect_image(vmlinux);
}

// Relative to lib/modules/RELEASE if it lies there. Empty if that is the folder of another kernel.
fs::path place_of_module(const fs::path& path, const std::string& release) {
  constexpr std::string_view installed = "lib/modules/";
  const std::size_t start = path.native().find(installed);
  if (start == std::string::npos || release.empty()) return path;
  const fs::path rest = path.native().substr(start + installed.size());
  return *rest.begin() == release ? rest.lexically_relative(release) : fs::path();
}

}  // namespace

bool is_tar_archive(const fs::path& file) {
  // Opening a named pipe would wait for a writer.
  if (!fs::is_regular_file(file)) return false;
  const TarReader reader = open_tar(file);
  // Any file that starts with zeros passes for an archive without members.
  archive_entry* member = nullptr;
  return reader && archive_read_next_header(reader.get(), &member) != ARCHIVE_EOF;
}

void unpack_kernel_tree(const std::vector<fs::path>& archives, const fs::path& image,
                        const fs::path& modules) {
  const TempFolder work(modules.parent_path());
  UnpackedFiles files;
  for (std::size_t index = 0; index < archives.size(); ++index)
    add_layer(archives[index], work.path() / std::to_string(index), files);

  const KernelImage kernel = only_kernel(files);
  fs::copy_file(kernel.file, image);
  const auto keep = [&](const fs::path& unpacked, const fs::path& place) {
    if (unpacked.empty() || place.empty()) return;
    create_folder((modules / place).parent_path());
    fs::rename(unpacked, modules / place);
  };
  create_folder(modules);
  const std::string release = kernel.release.empty() ? "[0-9]*" : kernel.release;
  keep(shallowest(files, {"config-" + release, "config", ".config"}), ".config");
  keep(shallowest(files, {"vmlinux-" + release, "vmlinux"}), "vmlinux");
  for (const auto& [path, unpacked] : files) {
    if (is_module_file(path)) keep(unpacked, place_of_module(path, kernel.release));
  }
}

}  // namespace tracegate
