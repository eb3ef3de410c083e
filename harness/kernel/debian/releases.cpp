#include "kernel/debian/releases.h"

#include <fmt/format.h>

#include <cstring>

#include "kernel/debian/kernel_names.h"

namespace tracegate {
namespace {

constexpr const char* debian_11 = "bullseye";
constexpr const char* series_of_debian_12 = "6.1";
constexpr const char* debian_unstable = "sid";

// Those that come later are found through the aliases.
const Strings& numbered_releases() {
  static const Strings codenames{debian_11, "bookworm", "trixie", "forky"};
  return codenames;
}

bool is_older_series(const std::string& one, const std::string& other) {
  return strverscmp(one.c_str(), other.c_str()) < 0;
}

Strings releases_after_the_numbered(DebianArchive& archive) {
  Strings codenames;
  for (const std::string& alias : debian_release_aliases()) {
    const auto codename = archive.codename(alias);
    if (codename && !is_known_debian_release(*codename)) add_once(codenames, *codename);
  }
  codenames.emplace_back(debian_unstable);
  return codenames;
}

// The index of a release's own suite is some twenty times as large as its others. It holds only the series
// that the release came with, which is the oldest one that gets security updates.
bool own_suite_may_have(const std::string& series, const DebianPackages& security_updates) {
  return std::ranges::none_of(security_updates, [&](const DebianPackage& package) {
    const auto exact = spec_of_debian_package(package.name);
    return exact && is_older_series(exact->series(), series);
  });
}

DebianPackages kernel_packages(DebianArchive& archive, const std::string& codename,
                               const std::string& series) {
  DebianPackages packages;
  const std::string security = codename + "-security";
  for (const std::string& suite : debian_suites(codename)) {
    if (suite != codename || own_suite_may_have(series, archive.packages(security, kernel_package_prefix)))
      append(packages, archive.packages(suite, kernel_package_prefix));
  }
  return packages;
}

}  // namespace

const Strings& debian_release_aliases() {
  static const Strings aliases{"oldoldstable", "oldstable", "stable", "testing", "unstable"};
  return aliases;
}

bool is_known_debian_release(const std::string& codename) {
  return codename == debian_unstable || is_one_of(codename, numbered_releases());
}

Strings all_debian_releases(DebianArchive& archive) {
  Strings codenames = numbered_releases();
  append(codenames, releases_after_the_numbered(archive));
  return codenames;
}

Strings debian_suites(const std::string& codename) {
  if (codename == debian_unstable) return {codename};
  return {codename + "-security", codename + "-updates", codename + "-backports", codename};
}

bool gives_series(const std::string& codename, const std::string& series) {
  return (codename == debian_11) == is_older_series(series, series_of_debian_12);
}

DebianPackages first_sufficient_release(DebianArchive& archive, const std::string& series,
                                        const Notify& notify,
                                        const std::function<bool(const DebianPackages&)>& suffices) {
  DebianPackages packages;
  const auto is_sufficient = [&](const std::string& codename) {
    if (!gives_series(codename, series)) return false;
    packages = kernel_packages(archive, codename, series);
    if (!suffices(packages)) return false;
    if (codename != debian_unstable && !archive.has_suite(codename + "-security")) {
      notify(
          fmt::format("the mirror has no {}-security, so this kernel may be older than elsewhere; "
                      "TRACEGATE_DEBIAN_SECURITY_MIRROR names one that has",
                      codename));
    }
    return true;
  };
  if (std::ranges::any_of(numbered_releases(), is_sufficient) ||
      std::ranges::any_of(releases_after_the_numbered(archive), is_sufficient))
    return packages;
  return {};
}

}  // namespace tracegate
