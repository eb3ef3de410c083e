#pragma once

// Debian's programs and libraries for another architecture, unpacked into a folder of the cache. Nothing of a
// package is run, so this needs neither root nor an emulator.
//
// They come from this machine's own release if that is one of Debian's, so that they fit what its cross
// compiler makes, and else from the stable one. A package stays as it first came: a tool that changed under a
// baseline would move its figures.

#include <mutex>
#include <optional>

#include "arch/architecture.h"
#include "kernel/debian/archive.h"

namespace tracegate {

// Any thread may use it.
class DebianRoot {
 public:
  DebianRoot(const Architecture& architecture, Cache cache, Notify notify);

  // It has usr/ and etc/, and the links bin, lib and sbin.
  const fs::path& folder() const { return folder_; }
  // With all that it depends on. False if Debian has no such package.
  bool install(const std::string& package);

 private:
  void unpack(const DebianPackage& package);

  const Architecture& architecture_;
  Cache cache_;
  Notify notify_;
  std::string release_;
  fs::path folder_;
  std::mutex mutex_;
  std::optional<DebianArchive> archive_;
  DebianPackages offered_;
};

}  // namespace tracegate
