#include "cache/cache.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "base/error.h"
#include "base/invoker.h"
#include "base/programs.h"
#include "sys/waiting.h"

namespace tracegate {

Cache Cache::from_environment() {
  if (const fs::path own = environment_variable("TRACEGATE_CACHE"); !own.empty()) return Cache(own);
  if (const fs::path shared = environment_variable("XDG_CACHE_HOME"); !shared.empty())
    return Cache(shared / "tracegate");
  // sudo sets HOME to root's.
  if (const auto invoker = find_invoker()) {
    std::error_code ignored;
    const fs::path home = home_of(invoker->uid);
    if (fs::is_directory(home, ignored)) return Cache(home / ".cache/tracegate");
  }
  if (const fs::path home = environment_variable("HOME"); !home.empty())
    return Cache(home / ".cache/tracegate");
  throw InputError("there is no place for the cache: set TRACEGATE_CACHE or HOME");
}

Fd Cache::lock(const std::string& name) const {
  return await_lock(name, LOCK_EX);
}

Fd Cache::await_lock(const std::string& name, int kind) const {
  const fs::path path = folder_ / "locks" / name;
  create_folder(path.parent_path());
  // NFS gives an exclusive lock only to a writer. Elsewhere a file that we can only read will do.
  Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (!file) file = Fd::open(path, O_RDONLY | O_CREAT | O_NOFOLLOW);
  // Polled, so that Ctrl-C gets through.
  while (flock(file.get(), kind | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw SystemError("cannot lock the cache");
    wait_readable({}, Deadline(std::chrono::milliseconds(20)));
  }
  return file;
}

void keep_newest(const std::vector<fs::path>& paths, std::size_t count) {
  std::vector<std::pair<fs::file_time_type, fs::path>> dated;
  dated.reserve(paths.size());
  std::error_code gone;
  for (const fs::path& path : paths) dated.emplace_back(fs::last_write_time(path, gone), path);
  std::sort(dated.rbegin(), dated.rend());
  for (std::size_t i = count; i < dated.size(); ++i) fs::remove_all(dated[i].second, gone);
}

}  // namespace tracegate
