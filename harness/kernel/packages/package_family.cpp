#include "kernel/packages/package_family.h"

#include "base/hash.h"
#include "base/text.h"

namespace tracegate {
namespace {

// What the names of one kernel's packages have in common; empty for any other file.
std::string family_name(const std::string& name) {
  if (name.ends_with(".deb")) {
    for (const std::string_view part :
         {"linux-image-unsigned-", "linux-image-", "linux-modules-extra-", "linux-modules-"}) {
      if (name.starts_with(part)) return name.substr(part.size());
    }
    return "";
  }
  // NAME-VERSION-RELEASE.ARCH.rpm
  Strings parts = split(name, "-");
  if (!name.ends_with(".rpm") || parts.size() < 3) return "";
  while (parts.size() > 3 && is_one_of(parts.end()[-3], {"core", "modules", "extra", "internal", "optional"}))
    parts.erase(parts.end() - 3);
  return join(parts, "-");
}

}  // namespace

std::vector<fs::path> package_family(const fs::path& package) {
  std::vector<fs::path> family{package};
  const std::string name = family_name(package.filename());
  if (name.empty()) return family;
  for (const fs::path& file : list_folder(fs::absolute(package).parent_path())) {
    if (file.filename() != package.filename() && family_name(file.filename()) == name) family.push_back(file);
  }
  return family;
}

std::string hash_package_family(const std::vector<fs::path>& family) {
  std::string hashes;
  for (const fs::path& package : family) hashes += hash_file(package);
  return hash_text(hashes);
}

}  // namespace tracegate
