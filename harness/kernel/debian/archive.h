#pragma once

// Reads Debian's archive as apt would, on a machine that need have no apt, keyring or root.
//
// Trust runs from a key to a suite's release file, from there to its index by SHA-256, and from the index to
// each package by SHA-256. Release files are small, and are fetched anew by each DebianArchive. An index is
// large, so the part that was asked for stays in the cache until the release file names another.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernel/debian/mirror.h"
#include "kernel/download/downloader.h"

namespace tracegate {

struct DebianPackage {
  struct Dependency {
    std::string name;     // the first, if there are alternatives
    std::string version;  // empty unless exactly one is allowed
  };

  std::string name;
  std::string version;
  std::vector<Dependency> dependencies;
  Download file;
};
using DebianPackages = std::vector<DebianPackage>;

class DebianArchive {
 public:
  // `architecture` is as Debian names it.
  DebianArchive(std::string architecture, Cache cache, const Notify& notify);

  // For messages.
  std::string address() const;

  bool has_suite(const std::string& suite);
  // The release that an alias such as "stable" stands for; nothing if the mirror lacks the alias.
  std::optional<std::string> codename(const std::string& alias);
  // Those in the suite's main component whose names start so; none if the mirror lacks the suite.
  DebianPackages packages(const std::string& suite, const std::string& prefix);

  // Returns the file, which is named as in the archive.
  fs::path download(const DebianPackage& package, const fs::path& folder);

 private:
  Download locate(const std::string& suite, const std::string& path) const;
  // Its signature has been checked.
  const std::optional<std::string>& release_file(const std::string& suite);
  void check_release_file(const std::string& suite);
  std::string wanted_stanzas(const std::string& suite, const std::string& prefix);

  std::string architecture_;
  Cache cache_;
  Notify notify_;
  DebianMirror mirror_;
  Downloader downloader_;
  std::map<std::string, std::optional<std::string>> release_files_;
};

// The package of that name in its newest version, or in the given one. Null if there is none.
const DebianPackage* find_debian_package(const DebianPackages& packages,
                                         const DebianPackage::Dependency& wanted);

}  // namespace tracegate
