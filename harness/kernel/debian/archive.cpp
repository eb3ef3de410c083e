#include "kernel/debian/archive.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <cstring>
#include <ctime>
#include <utility>

#include "base/text.h"
#include "kernel/debian/control.h"
#include "kernel/debian/signature.h"
#include "kernel/download/sha256.h"
#include "kernel/download/url.h"
#include "kernel/packages/package.h"

namespace tracegate {
namespace {

struct IndexFile {
  std::string path;  // within its suite
  std::string sha256;
  std::uint64_t size = 0;
};

// In its smallest form. Nothing if the suite is not built for the architecture.
std::optional<IndexFile> find_index(std::string_view release_file, const std::string& architecture) {
  const Strings words = split(control_field(release_file, "SHA256"));
  for (const char* const form : {"Packages.xz", "Packages.gz", "Packages"}) {
    const std::string path = fmt::format("main/binary-{}/{}", architecture, form);
    for (std::size_t i = 0; i + 2 < words.size(); i += 3) {
      if (words[i + 2] == path) return IndexFile{path, words[i], parse_unsigned(words[i + 1]).value_or(0)};
    }
  }
  return std::nullopt;
}

// "a (= 1.0), b:any | c (>= 2)"
std::vector<DebianPackage::Dependency> parse_dependencies(std::string_view field) {
  std::vector<DebianPackage::Dependency> dependencies;
  for (const std::string& entry : split(field, ",")) {
    const Strings words = split(entry.substr(0, entry.find('|')), " \t\n()");
    if (words.empty()) continue;
    dependencies.push_back(
        {words[0].substr(0, words[0].find(':')), words.size() == 3 && words[1] == "=" ? words[2] : ""});
  }
  return dependencies;
}

}  // namespace

DebianArchive::DebianArchive(std::string architecture, Cache cache, const Notify& notify)
    : architecture_(std::move(architecture)),
      cache_(std::move(cache)),
      notify_(notify),
      mirror_(find_debian_mirror()),
      downloader_(notify) {}

std::string DebianArchive::address() const {
  return without_secrets(mirror_.main.url);
}

Download DebianArchive::locate(const std::string& suite, const std::string& path) const {
  const DebianMirror::Address& address = suite.ends_with("-security") ? mirror_.security : mirror_.main;
  // Some servers, such as S3, take a plus sign for a space.
  return {.url = address.url + "/" + replace_all(path, "+", "%2B"), .proxy = address.proxy};
}

const std::optional<std::string>& DebianArchive::release_file(const std::string& suite) {
  while (!release_files_.contains(suite)) {
    const auto other =
        suite.ends_with("-security") ? std::exchange(mirror_.other_security, {}) : std::nullopt;
    const Download file = locate(suite, fmt::format("dists/{}/InRelease", suite));
    try {
      std::string text = text_signed_by_debian(downloader_.text(file), without_secrets(file.url));
      release_files_.emplace(suite, std::move(text));
    } catch (const NotServed&) {
      if (other) {
        mirror_.security = *other;
      } else {
        release_files_.emplace(suite, std::nullopt);
      }
    }
  }
  return release_files_.at(suite);
}

bool DebianArchive::has_suite(const std::string& suite) {
  return release_file(suite).has_value();
}

std::optional<std::string> DebianArchive::codename(const std::string& alias) {
  if (!has_suite(alias)) return std::nullopt;
  const std::string name(control_field(*release_file(alias), "Codename"));
  return is_plain_name(name) ? std::optional(name) : std::nullopt;
}

// A signature does not show that a mirror has given the file of this suite, or a recent one.
void DebianArchive::check_release_file(const std::string& suite) {
  const std::string& text = *release_file(suite);
  if (const std::string_view name = control_field(text, "Codename"); name != suite)
    throw Error(fmt::format("the mirror's {} is refused: its release file is that of '{}'", suite, name));
  const std::string end(control_field(text, "Valid-Until"));
  if (mirror_.checks_expiry && !end.empty() && curl_getdate(end.c_str(), nullptr) < std::time(nullptr)) {
    throw Error(
        fmt::format("the mirror's {} expired on {}; check the clock and the mirror, or set "
                    "TRACEGATE_DEBIAN_EXPIRY=ignore",
                    suite, end));
  }
}

std::string DebianArchive::wanted_stanzas(const std::string& suite, const std::string& prefix) {
  const std::string& release = *release_file(suite);
  const std::optional<IndexFile> index = find_index(release, architecture_);
  if (!index) return "";
  const fs::path kept = cache_.debian_indexes() / fmt::format("{}_{}_{}", suite, architecture_, prefix);
  const std::string heading = index->sha256 + "\n\n";
  if (const auto text = try_read_file(kept); text && text->starts_with(heading))
    return text->substr(heading.size());

  if (index->size > (1 << 20)) notify_(fmt::format("downloading the index of Debian's {}", suite));
  const auto fetch = [&](const std::string& path) {
    Download file = locate(suite, fmt::format("dists/{}/{}", suite, path));
    file.sha256 = index->sha256;
    file.size_limit = index->size;
    return decompress(downloader_.text(file));
  };
  std::optional<std::string> all;
  try {
    // By its hash, the index is the right one even while the mirror is being updated.
    if (control_field(release, "Acquire-By-Hash") == "yes")
      all = fetch(fmt::format("main/binary-{}/by-hash/SHA256/{}", architecture_, index->sha256));
  } catch (const NotServed&) {
    // Some tools for mirroring leave those copies out.
  }
  if (!all) all = fetch(index->path);

  std::string wanted;
  for (const std::string_view stanza : control_stanzas(*all)) {
    if (control_field(stanza, "Package").starts_with(prefix)) wanted.append(stanza).append("\n");
  }
  write_file_atomically(kept, heading + wanted);
  return wanted;
}

DebianPackages DebianArchive::packages(const std::string& suite, const std::string& prefix) {
  if (!has_suite(suite)) return {};
  check_release_file(suite);
  DebianPackages found;
  const std::string stanzas = wanted_stanzas(suite, prefix);
  for (const std::string_view stanza : control_stanzas(stanzas)) {
    const auto field = [&](std::string_view name) { return std::string(control_field(stanza, name)); };
    DebianPackage package{field("Package"), field("Version"),
                          parse_dependencies(field("Depends") + "," + field("Pre-Depends")),
                          locate(suite, field("Filename"))};
    package.file.sha256 = field("SHA256");
    package.file.size_limit = parse_unsigned(field("Size")).value_or(0);
    // The name and the version become the name of a folder.
    if (!is_sha256(package.file.sha256) || contains(package.name + package.version, "/"))
      throw Error(fmt::format("the index of {} has a malformed entry for {}", suite, package.name));
    found.push_back(std::move(package));
  }
  return found;
}

fs::path DebianArchive::download(const DebianPackage& package, const fs::path& folder) {
  fs::path file = folder / replace_all(file_in_url(package.file.url), "%2B", "+");
  downloader_.save(package.file, file);
  return file;
}

const DebianPackage* find_debian_package(const DebianPackages& packages,
                                         const DebianPackage::Dependency& wanted) {
  const DebianPackage* newest = nullptr;
  for (const DebianPackage& package : packages) {
    if (package.name != wanted.name || (!wanted.version.empty() && package.version != wanted.version))
      continue;
    if (newest == nullptr || strverscmp(package.version.c_str(), newest->version.c_str()) > 0)
      newest = &package;
  }
  return newest;
}

}  // namespace tracegate
