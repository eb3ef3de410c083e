#include "support/kernels.h"

#include "base/error.h"
#include "support/servers.h"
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
  write_package(package, {{file, std::string(contents)}}, compression);
}

void write_package(const fs::path& package, const std::map<std::string, std::string>& files,
                   const std::string& compression) {
  const TempFolder root;
  for (const auto& [file, contents] : files) write_file_atomically(root.path() / file, contents);
  create_folder(fs::absolute(package).parent_path());
  write_file_atomically(root.path() / "DEBIAN/control", "Package: test\nVersion: 1\nArchitecture: amd64\n");
  const Captured built =
      capture({.command = {"dpkg-deb", "--nocheck", "-Z" + compression, "--build", root.path(), package}},
              std::chrono::minutes(1));
  if (!built.status.success()) throw Error(built.errors);
}

fs::path write_tar(const fs::path& archive, const std::map<std::string, std::string>& files) {
  const TempFolder root;
  for (const auto& [file, contents] : files) write_file_atomically(root.path() / file, contents);
  run_tool({"tar", "--create", "--gzip", "--file", archive, "--directory", root.path(), "."});
  return archive;
}

void write_rpm(const fs::path& folder, const std::string& name,
               const std::map<std::string, std::string>& files) {
  const TempFolder work;
  std::string spec = "Name: " + name +
                     "\nVersion: 6.99.1\nRelease: 1\nSummary: test\nLicense: none\nAutoReqProv: no\n"
                     "%description\n%files\n";
  create_folder(work.path() / "root");
  for (const auto& [file, contents] : files) {
    write_file_atomically(work.path() / "root" / file, contents);
    spec += "/" + file + "\n";
  }
  write_file_atomically(work.path() / "spec", spec);
  Strings command{"rpmbuild", "-bb", "--buildroot", work.path() / "root", work.path() / "spec"};
  for (const std::string& macro : Strings{
           "_topdir " + work.path().string(), "_dbpath " + work.path().string(), "_rpmdir " + folder.string(),
           "_binary_payload w1.zstdio", "_rpmformat 4", "_rpmfilename " + name + "-6.99.1-1.x86_64.rpm"}) {
    command.insert(command.end(), {"--define", macro});
  }
  const Captured built = capture({.command = command}, std::chrono::minutes(1));
  if (!built.status.success()) throw Error(built.errors);
}

}  // namespace tracegate::made_up
