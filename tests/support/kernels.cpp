#include "support/kernels.h"

#include "base/error.h"
#include "sys/process.h"

namespace tracegate::made_up {

std::string bzimage(const std::string& release) {
  // Three sectors of setup, and 32 paragraphs of payload.
  std::string image(2048, '\0');
  image[0x1f1] = 2;
  image[0x1f4] = 32;
  image.replace(0x202, 4, "HdrS");
  image[0x20f] = 1;  // the version is at 0x200 plus 0x100
  const std::string version = release + " (builder@example.org) #1 SMP";
  return image.replace(0x300, version.size(), version);
}

void write_package(const fs::path& package, const fs::path& file, std::string_view contents,
                   const std::string& compression) {
  const TempFolder root;
  write_file_atomically(root.path() / file, contents);
  write_file_atomically(root.path() / "DEBIAN/control", "Package: test\nVersion: 1\nArchitecture: amd64\n");
  const Captured built =
      capture({.command = {"dpkg-deb", "--nocheck", "-Z" + compression, "--build", root.path(), package}},
              std::chrono::minutes(1));
  if (!built.status.success()) throw Error(built.errors);
}

}  // namespace tracegate::made_up
