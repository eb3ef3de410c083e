#include "target/kernel_config.h"

#include <sys/utsname.h>

#include "base/error.h"
#include "base/hash.h"
#include "model/config_text.h"
#include "target/package.h"

namespace tracegate {
namespace {

constexpr std::size_t configs_kept = 64;

KernelConfig config_in_file(const fs::path& file) {
  try {
    return parse_config(decompress(read_file(file)));
  } catch (const Error&) {
    return {};
  }
}

std::string text_in_package(const fs::path& package) {
  PackageReader reader(package);
  while (const auto file = reader.next()) {
    if (file->path.parent_path().filename() == "boot" &&
        file->path.filename().native().starts_with("config-"))
      return reader.contents();
  }
  return "";
}

// The kernel keeps it gzipped between two marks.
std::string text_in_image(const KernelImage& image) {
  constexpr std::string_view opening = "IKCFG_ST";
  std::string kernel = read_file(image.file);
  if (hash_text(kernel) != image.hash) throw Error("the image has been rebuilt");
  if (bzimage_release(kernel)) kernel = decompress(std::string(bzimage_payload(kernel)));
  const std::size_t mark = kernel.find(std::string(opening) + "\x1f\x8b");
  if (mark == std::string::npos) return "";
  const std::size_t start = mark + opening.size();
  return decompress(kernel.substr(start, kernel.find("IKCFG_ED", start) - start));
}

// That there is none is remembered too, as finding that out takes just as long.
KernelConfig unpacked_once(const Cache& cache, const std::string& key,
                           const std::function<std::string()>& unpack) {
  const fs::path file = cache.folder() / "configs" / key;
  if (const auto text = try_read_file(file)) return parse_config(*text);
  KernelConfig config;
  try {
    config = parse_config(unpack());
    write_file_atomically(file, config_to_text(config));
    keep_newest(list_folder(file.parent_path()), configs_kept);
  } catch (const Error&) {
    return config;  // a config only adds to a report, so no run fails for one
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
    config = unpacked_once(cache, image.hash + ".packaged", [&] { return text_in_package(image.modules); });
  }
  // The image comes before its tree, whose .config may have been edited since the build.
  if (config.empty()) config = unpacked_once(cache, image.hash, [&] { return text_in_image(image); });
  if (config.empty() && !image.modules.empty()) config = config_in_file(image.modules / ".config");
  return config.empty() ? config_beside(image) : config;
}

KernelConfig host_kernel_config() {
  KernelConfig config = config_in_file("/proc/config.gz");
  if (utsname names{}; config.empty() && uname(&names) == 0) {
    config = config_in_file(std::string("/boot/config-") + names.release);
  }
  return config;
}

void record_config(KernelRun& run, const KernelSpec& spec, const KernelImage& image) {
  if (!spec.is_guest()) {
    run.config = host_kernel_config();
  } else if (!image.file.empty()) {
    run.config = find_kernel_config(image, Cache::from_environment());
  }
  run.environment.config_hash = hash_config(run.config);
}

}  // namespace tracegate
