#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "kernel/packages/unpack.h"

namespace tracegate {

// The regular files in a .deb or an .rpm, in order. Damage is an Error.
class PackageReader {
 public:
  struct File {
    fs::path path;
    std::uint64_t position = 0;
  };

  // Starts at the file that has this position. More threads are quicker only if most of the package is read.
  explicit PackageReader(const fs::path& package, std::uint64_t position = 0, unsigned threads = 1);
  ~PackageReader();

  std::optional<File> next();
  // Of the file that next() gave last.
  std::string contents();
  // Writes what is left of the package into a folder, links included.
  void unpack(const fs::path& folder, const UnpackingChoice& choose);

 private:
  struct Archives;
  std::unique_ptr<Archives> archives_;
};

// What xz, zstd, gzip, bzip2 or lz4 data holds; other data as it is. Damage is an Error.
std::string decompress(std::string data);

// By its first bytes.
bool is_package(std::string_view start);

// The package, and after it those in its folder that hold more of the same kernel: kernel-core and
// kernel-modules of one version, or linux-image, linux-binary, linux-base and linux-modules. They are known
// by their files' names.
std::vector<fs::path> package_family(const fs::path& package);

// Changes with the contents of any of them.
std::string hash_package_family(const std::vector<fs::path>& family);

// The kernel image inside a package, or inside another of its family.
// A package that is damaged or holds no kernel is an InputError.
std::string read_packaged_kernel(const fs::path& package);

// Unpacks a .deb into a folder, links included; or just the file at the relative path `only`.
void unpack_package(const fs::path& package, const fs::path& folder, const fs::path& only = {});

// An initramfs that holds `init` and the console, byte for byte the same on every call.
std::string make_initramfs(std::string_view init);

}  // namespace tracegate
