#include "kernel/config.h"

#include "arch/architecture.h"
#include "base/error.h"
#include "base/hash.h"
#include "kernel/packages/package.h"
#include "model/config_text.h"

namespace tracegate {
namespace {

constexpr std::size_t configs_kept = 64;

KernelConfig config_in_file(const fs::path& file) {
  return config_in(try_read_file(file).value_or(""));
}

// /boot/config-RELEASE, or /lib/modules/RELEASE/config as in Fedora.
bool is_packaged_config(const fs::path& file) {
  const fs::path folder = file.parent_path();
  return (folder.filename() == "boot" && file.filename().native().starts_with("config-")) ||
         (folder.parent_path().filename() == "modules" && file.filename() == "config");
}

std::string text_in_packages(const fs::path& package) {
  for (const fs::path& member : package_family(package)) {
    PackageReader reader(member);
    while (const auto file = reader.next()) {
      if (is_packaged_config(file->path)) return reader.contents();
    }
  }
  return "";
}

// Two packages may hold one image, and only one of them a config.
std::string key_of_packages(const KernelImage& image) {
  std::string state = image.hash;
  std::error_code missing;
  for (const fs::path& member : package_family(image.modules))
    state += " " + std::to_string(fs::file_size(member, missing));
  return hash_text(state) + ".packaged";
}

// The kernel keeps it gzipped between two marks.
std::string text_in_image(const KernelImage& image) {
  constexpr std::string_view opening = "IKCFG_ST";
  std::string kernel = read_file(image.file);
  if (hash_text(kernel) != image.hash) throw Error("the image has been rebuilt");
  if (const auto& boot = image.architecture->boot; boot.header(kernel))
    kernel = decompress(std::string(boot.payload(kernel)));
  const std::size_t mark = kernel.find(std::string(opening) + "\x1f\x8b");
  if (mark == std::string::npos) return "";
  const std::size_t start = mark + opening.size();
  return decompress(kernel.substr(start, kernel.find("IKCFG_ED", start) - start));
}

// That there is none is remembered too, as finding that out takes just as long.
KernelConfig unpacked_once(const Cache& cache, const std::string& key,
                           const std::function<std::string()>& unpack) {
  const fs::path file = cache.folder() / "configs" / key;
  cache.mark_used(file);
  if (const auto text = try_read_file(file)) return parse_config(*text);
  KernelConfig config;
  try {
    config = parse_config(unpack());
    write_file_atomically(file, config_to_text(config));
    keep_newest(list_folder(file.parent_path()), configs_kept);
  } catch (const Error&) {
    // A config only adds to a report, so no run fails for one.
  }
  return config;
}

// As in /boot: config-RELEASE goes with vmlinuz-RELEASE. A vmlinux has its release in its name alone.
KernelConfig config_beside(const KernelImage& image) {
  const std::string name = image.file.filename();
  const std::string release = image.release.empty() ? name.substr(name.find('-') + 1) : image.release;
  if (!is_plain_name(release)) return {};
  return config_in_file(image.file.parent_path() / ("config-" + release));
}

}  // namespace

KernelConfig find_kernel_config(const KernelImage& image, const Cache& cache) {
  std::error_code ignored;
  KernelConfig config;
  if (!image.modules.empty() && !fs::is_directory(image.modules, ignored)) {
    config = unpacked_once(cache, key_of_packages(image), [&] { return text_in_packages(image.modules); });
  }
  // The image comes before its tree, whose .config may have been edited since the build.
  if (config.empty()) config = unpacked_once(cache, image.hash, [&] { return text_in_image(image); });
  if (config.empty() && !image.modules.empty()) config = config_in_file(image.modules / ".config");
  return config.empty() ? config_beside(image) : config;
}

KernelConfig config_in(std::string contents) {
  try {
    return parse_config(decompress(std::move(contents)));
  } catch (const Error&) {
    return {};
  }
}

}  // namespace tracegate
