#include <fcntl.h>
#include <sys/stat.h>

#include "base/invoker.h"
#include "cache/cache.h"

namespace tracegate {
namespace {

// By descriptors and never through a link, so that nothing outside the cache can change hands.
void hand_over(const Fd& parent, const fs::path& name, uid_t owner) {
  const Fd entry(openat(parent.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat info {};
  if (!entry || fstat(entry.get(), &info) != 0) return;
  const bool is_folder = S_ISDIR(info.st_mode);
  if (info.st_uid != owner && (is_folder || info.st_nlink == 1)) give_to_invoker(entry.get());
  if (!is_folder) return;
  for (const fs::path& inside : list_folder(entry.path())) {
    hand_over(entry, inside.filename(), owner);
  }
}

}  // namespace

CacheHandover::~CacheHandover() {
  const auto invoker = find_invoker();
  if (!invoker) return;
  try {
    const Cache cache = Cache::from_environment();
    const Fd folder = Fd::open(cache.folder(), O_RDONLY | O_DIRECTORY);
    struct stat info {};
    if (fstat(folder.get(), &info) != 0 || info.st_uid != invoker->uid) return;
    // What stayed root's could never be trimmed.
    for (const char* const part : {"kernels", "snapshots", "locks", "builds", "headers", "tool-modules"})
      hand_over(folder, part, invoker->uid);
  } catch (const std::exception&) {
    // There is no cache, or another run is changing it.
  }
}

}  // namespace tracegate
