#include "kernel/packages/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <memory>

#include "base/error.h"
#include "sys/waiting.h"

namespace tracegate {
namespace {

void check_unpacking(int status, archive* reader) {
  if (status >= ARCHIVE_WARN) return;
  const char* const cause = archive_error_string(reader);
  throw Error(cause == nullptr ? "it is damaged or cut short" : cause);
}

fs::path member_path(const char* name) {
  return fs::path(name == nullptr ? "" : name).relative_path().lexically_normal();
}

}  // namespace

void unpack_members(archive* reader, const fs::path& folder, const UnpackingChoice& choose) {
  create_folder(folder);
  // libarchive refuses every link on the way to a member, also those that lead to the folder.
  const fs::path root = fs::canonical(folder);
  const std::unique_ptr<archive, decltype(&archive_write_free)> disk(archive_write_disk_new(),
                                                                     archive_write_free);
  archive_write_disk_set_options(
      disk.get(), ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_SECURE_NODOTDOT | ARCHIVE_EXTRACT_SECURE_SYMLINKS);
  for (Unpacking choice = Unpacking::skip; choice != Unpacking::take_and_stop;) {
    if (interrupt_signal() != 0) throw Interrupted();
    archive_entry* member = nullptr;
    const int status = archive_read_next_header(reader, &member);
    if (status == ARCHIVE_EOF) break;
    check_unpacking(status, reader);
    const fs::path path = member_path(archive_entry_pathname(member));
    const char* const twin = archive_entry_hardlink(member);
    const mode_t type = archive_entry_filetype(member);
    if (twin == nullptr && type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK) continue;
    if (path.empty() || path == ".") continue;
    choice = choose(path);
    if (choice == Unpacking::skip) continue;
    if (twin != nullptr) archive_entry_copy_hardlink(member, (root / member_path(twin)).c_str());
    archive_entry_copy_pathname(member, (root / path).c_str());
    // The cache has to be able to read it, and to remove it again.
    archive_entry_set_perm(member, (archive_entry_perm(member) & 0777) | (type == AE_IFDIR ? 0700 : 0600));
    // libarchive only warns of a file that it could not write whole.
    if (archive_read_extract2(reader, member, disk.get()) != ARCHIVE_OK)
      check_unpacking(ARCHIVE_FAILED, reader);
  }
  check_unpacking(archive_write_close(disk.get()), disk.get());
}

}  // namespace tracegate
