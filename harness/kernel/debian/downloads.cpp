#include "kernel/debian/downloads.h"

#include <fmt/format.h>

#include "kernel/debian/releases.h"

namespace tracegate {
namespace {

// The package, and those of its direct dependencies that one of the patterns matches.
std::vector<fs::path> download_with_parts(DebianArchive& archive, const DebianPackages& offered,
                                          const DebianPackage& package, const Strings& patterns,
                                          const fs::path& folder) {
  std::vector<fs::path> files{archive.download(package, folder)};
  for (const DebianPackage::Dependency& dependency : package.dependencies) {
    const auto is_matched = [&](const std::string& pattern) {
      return matches_glob(dependency.name, pattern);
    };
    if (std::ranges::none_of(patterns, is_matched)) continue;
    const DebianPackage* const part = find_debian_package(offered, dependency);
    if (part == nullptr)
      throw Error(
          fmt::format("{} lacks {}, which {} needs", archive.address(), dependency.name, package.name));
    files.push_back(archive.download(*part, folder));
  }
  return files;
}

std::vector<fs::path> download_for_release(DebianArchive& archive, const std::string& release,
                                           const std::string& name, const Strings& patterns,
                                           const fs::path& folder, const Notify& notify) {
  const auto has_it = [&](const DebianPackages& all) { return find_debian_package(all, {name}) != nullptr; };
  const DebianPackages offered =
      first_sufficient_release(archive, spec_of_debian_release(release).value().series(), notify, has_it);
  const DebianPackage* const package = find_debian_package(offered, {name});
  if (package == nullptr) throw Error(fmt::format("{} has no {}", archive.address(), name));
  return download_with_parts(archive, offered, *package, patterns, folder);
}

}  // namespace

std::string debian_codename_of_host() {
  std::map<std::string, std::string> values;
  for (const std::string& line : split(try_read_file("/etc/os-release").value_or(""), "\n")) {
    if (const Strings words = split(line, "=\"'"); words.size() == 2) values[words[0]] = words[1];
  }
  return values["ID"] == "debian" ? values["VERSION_CODENAME"] : "";
}

void download_debian_kernel(DebianArchive& archive, const DebianPackages& offered, const DebianKernel& kernel,
                            const fs::path& folder, const Notify& notify) {
  DebianPackage package = *find_debian_package(offered, {kernel.package, kernel.version});
  // Once a series has been superseded, the backports keep only its signed packages. The kernel still boots.
  std::erase_if(package.dependencies, [&](const DebianPackage::Dependency& part) {
    const bool is_modules = part.name.starts_with("linux-modules-");
    if (!is_modules && !part.name.starts_with("linux-base-")) return false;
    const bool is_gone = find_debian_package(offered, part) == nullptr;
    if (is_gone && is_modules)
      notify(fmt::format("Debian no longer serves {}, so this kernel has no modules", part.name));
    return is_gone;
  });
  download_with_parts(archive, offered, package, {"linux-base-*", "linux-binary-*", "linux-modules-*"},
                      folder);
}

std::vector<fs::path> download_debian_headers(DebianArchive& archive, const std::string& release,
                                              const fs::path& folder, const Notify& notify) {
  return download_for_release(archive, release, "linux-headers-" + release,
                              {"linux-headers-*", "linux-kbuild-*"}, folder, notify);
}

fs::path download_debian_debug_image(DebianArchive& archive, const std::string& release,
                                     const fs::path& folder, const Notify& notify) {
  return download_for_release(archive, release, fmt::format("linux-image-{}-dbg", release), {}, folder,
                              notify)[0];
}

fs::path download_host_package(DebianArchive& archive, const std::string& name, const fs::path& folder) {
  const std::string codename = debian_codename_of_host();
  if (codename.empty())
    throw Unsupported(
        fmt::format("the tool's module is built from Debian's {}, which needs a Debian host", name));
  DebianPackages offered;
  for (const std::string& suite : debian_suites(codename)) {
    // apt installs no backport unless it is asked to, so the tool is none either.
    if (!suite.ends_with("-backports")) append(offered, archive.packages(suite, name));
  }
  const DebianPackage* const package = find_debian_package(offered, {name});
  if (package == nullptr) throw Unsupported(fmt::format("Debian's {} has no {}", codename, name));
  return archive.download(*package, folder);
}

}  // namespace tracegate
