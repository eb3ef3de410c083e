#include "kernel/debian/root.h"

#include <fmt/format.h>

#include <set>

#include "base/error.h"
#include "kernel/debian/downloads.h"
#include "kernel/packages/package.h"

namespace tracegate {
namespace {

const Strings merged_folders{"bin", "lib", "sbin"};

Unpacking choose_for_root(const fs::path& member) {
  const Strings unread{"usr/share/doc", "usr/share/info", "usr/share/locale", "usr/share/man"};
  const std::string top = *member.begin();
  const bool is_wanted =
      member.has_parent_path() && (is_one_of(top, merged_folders) || top == "usr" || top == "etc");
  return is_wanted && std::ranges::none_of(
                          unread, [&](const std::string& one) { return is_within("/" / member, "/" + one); })
             ? Unpacking::take
             : Unpacking::skip;
}

}  // namespace

DebianRoot::DebianRoot(const Architecture& architecture, Cache cache, Notify notify)
    : architecture_(architecture),
      cache_(std::move(cache)),
      notify_(std::move(notify)),
      release_(debian_codename_of_host().empty() ? "stable" : debian_codename_of_host()),
      folder_(fs::weakly_canonical(
          cache_.mark_used(cache_.folder() / "roots" / (release_ + "-" + architecture.debian)))) {}

bool DebianRoot::install(const std::string& package) {
  const fs::path installed = folder_ / "installed";
  const fs::path absent = folder_ / "absent" / package;
  if (!is_plain_name(replace_all(package, "+", ""))) return false;
  const std::lock_guard turn(mutex_);
  if (fs::exists(installed / package) || fs::exists(absent)) return !fs::exists(absent);
  const Fd lock = cache_.lock("root-" + folder_.filename().string());
  if (offered_.empty()) {
    // "stable" moves on, and packages of two releases do not mix.
    archive_.emplace(architecture_.debian, cache_, notify_);
    const std::string codename =
        try_read_file(folder_ / "release")
            .value_or(release_ == "stable" ? archive_->codename(release_).value_or(release_) : release_);
    offered_ = archive_->packages(codename, "");
    if (offered_.empty())
      throw Error(fmt::format("{} has no {} for {}", archive_->address(), codename, architecture_.debian));
    write_file_atomically(folder_ / "release", codename);
  }
  if (find_debian_package(offered_, {package}) == nullptr) {
    write_file_atomically(absent, "");
    return false;
  }
  notify_(fmt::format("downloading Debian's {} for {}", package, architecture_.name));
  std::set<std::string> unpacked;
  for (Strings wanted{package}; !wanted.empty();) {
    // One that is not listed is virtual, and stands for a service that a guest does not run.
    const DebianPackage* const next = find_debian_package(offered_, {wanted.back()});
    wanted.pop_back();
    if (next == nullptr || fs::exists(installed / next->name) || !unpacked.insert(next->name).second)
      continue;
    unpack(*next);
    for (const DebianPackage::Dependency& dependency : next->dependencies) wanted.push_back(dependency.name);
  }
  // Only now, since a mark also vouches for the package's dependencies.
  for (const std::string& name : unpacked) write_file_atomically(installed / name, "");
  return true;
}

// Debian 12's packages still have some files in /bin and /lib.
void DebianRoot::unpack(const DebianPackage& package) {
  const TempFolder work(folder_.parent_path());
  const fs::path tree = work.path() / "tree";
  PackageReader(archive_.value().download(package, work.path())).unpack(tree, choose_for_root);
  for (const std::string& name : merged_folders) {
    create_folder(folder_ / "usr" / name);
    if (!fs::is_symlink(folder_ / name)) fs::create_directory_symlink("usr/" + name, folder_ / name);
  }
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(tree)) {
    if (!fs::is_directory(entry.symlink_status())) files.push_back(entry.path());
  }
  for (const fs::path& file : files) {
    const fs::path target = folder_ / file.lexically_relative(tree);
    // An absolute link of another package would lead to this machine's own files.
    if (!is_within(fs::weakly_canonical(target.parent_path()), folder_) ||
        fs::is_directory(fs::symlink_status(target)))
      continue;
    create_folder(target.parent_path());
    fs::rename(file, target);
  }
}

}  // namespace tracegate
