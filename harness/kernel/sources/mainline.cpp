// mainline:VERSION, Ubuntu's build of an upstream release. Each has a folder with its packages, and a file
// CHECKSUMS that lists them.

#include <fmt/format.h>

#include <cstring>
#include <map>

#include "arch/architecture.h"
#include "kernel/download/downloader.h"
#include "kernel/download/sha256.h"
#include "kernel/download/url.h"
#include "kernel/sources/entry.h"

namespace tracegate {
namespace {

constexpr std::string_view mainline_prefix = "mainline:";
constexpr const char* default_mainline_mirror = "https://kernel.ubuntu.com/mainline";

bool names_mainline(const std::string& spec) {
  return spec.starts_with(mainline_prefix);
}

// As upstream tags it, without the "v".
std::string mainline_version(const std::string& spec) {
  std::string version = spec.substr(mainline_prefix.size());
  take_architecture(version);
  const std::size_t candidate = version.find("-rc");
  const std::string dotted = version.substr(0, candidate);
  Strings numbers = split(dotted, ".");
  const auto is_number = [](const std::string& text) { return parse_unsigned(text).has_value(); };
  if (numbers.size() < 2 || numbers.size() > 3 || join(numbers, ".") != dotted ||
      !std::ranges::all_of(numbers, is_number) ||
      (candidate != std::string::npos && !is_number(version.substr(candidate + 3)))) {
    throw InputError(
        fmt::format("'{}' names no kernel; write mainline:6.6, mainline:6.6.30 or mainline:6.7-rc1", spec));
  }
  if (numbers.size() == 3 && numbers[2] == "0") numbers.pop_back();
  return join(numbers, ".") + version.substr(dotted.size());
}

const Architecture& mainline_architecture(std::string spec) {
  return take_architecture(spec);
}

std::string mainline_label(const std::string& spec) {
  return "mainline-" + mainline_version(spec) + architecture_suffix(mainline_architecture(spec));
}

// By the files' names. The list has each file twice, with its SHA-1 and with its SHA-256.
std::map<std::string, std::string> parse_checksums(const std::string& text) {
  std::map<std::string, std::string> checksums;
  for (const std::string& line : split(text, "\n")) {
    const Strings words = split(line, " \t\r*");
    if (words.size() == 2 && is_sha256(words[0])) checksums[fs::path(words[1]).filename()] = words[0];
  }
  return checksums;
}

// The image and the modules of the generic flavour, in its last build. None if it has no image.
Strings mainline_packages(const std::map<std::string, std::string>& checksums,
                          const Architecture& architecture) {
  std::string build;
  for (const auto& [name, checksum] : checksums) {
    if (!matches_glob(name, "linux-image-*-generic_*_" + architecture.debian + ".deb")) continue;
    const std::string own = name.substr(name.find_first_of("0123456789_"));
    if (strverscmp(own.c_str(), build.c_str()) > 0) build = own;
  }
  Strings packages;
  for (const std::string part : {"image", "image-unsigned", "modules", "modules-extra"}) {
    if (std::string name = fmt::format("linux-{}-{}", part, build); checksums.contains(name))
      packages.push_back(std::move(name));
  }
  return packages;
}

void download_mainline(const std::string& version, const Architecture& architecture, const fs::path& folder,
                       const Notify& notify) {
  std::string mirror = url_from_environment("TRACEGATE_MAINLINE_MIRROR");
  if (mirror.empty()) mirror = default_mainline_mirror;
  const std::string release = fmt::format("{}/v{}/", mirror, version);
  Downloader downloader(notify);
  // Older releases have all architectures in one folder.
  for (const std::string& place : {release + architecture.debian + "/", release}) {
    std::map<std::string, std::string> checksums;
    try {
      checksums = parse_checksums(downloader.text({place + "CHECKSUMS"}));
    } catch (const NotServed&) {
      continue;
    }
    const Strings packages = mainline_packages(checksums, architecture);
    if (packages.empty()) continue;
    for (const std::string& name : packages) {
      notify("downloading " + name);
      downloader.save({place + name, checksums.at(name)}, folder / name);
    }
    add_packaged_image(folder);
    return;
  }
  throw InputError(fmt::format("{} has no kernel for {}: there is no such release, or its build failed",
                               without_secrets(release), architecture.debian));
}

FetchedKernel fetch_mainline(const KernelSpec& spec, const Cache& cache, const Notify& notify) {
  const std::string version = mainline_version(spec.text);
  const Architecture& architecture = mainline_architecture(spec.text);
  const fs::path entry =
      make_entry(cache, fmt::format("mainline-{}-{}", version, architecture.debian),
                 [&](const fs::path& folder) { download_mainline(version, architecture, folder, notify); });
  return fixed_kernel(spec, entry, cache);
}

std::vector<KernelListing> list_mainline(const Architecture& /*architecture*/, const Cache& cache,
                                         const Notify& /*notify*/) {
  return recorded_kernels(mainline_prefix, cache);
}

}  // namespace

const KernelSource mainline_source{"mainline:VERSION", "Ubuntu's build of that upstream release",
                                   names_mainline,     mainline_label,
                                   fetch_mainline,     list_mainline};

}  // namespace tracegate
