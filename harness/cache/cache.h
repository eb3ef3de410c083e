#pragma once

// Kernels, snapshots and indexes that are slow to get, and can always be got again.
//
// Several runs share the cache at once, and any may be killed. So an entry is named after what it was made
// from, appears whole or not at all, and is made under a lock. What a run uses is marked, so that keeping the
// cache within its size never takes it away.

#include <functional>
#include <string>

#include "base/fd.h"
#include "base/files.h"

namespace tracegate {

// Tells the user what takes time, or what went wrong and was worked round. May be called from any thread.
using Notify = std::function<void(const std::string&)>;

// Kernels and snapshots, shared by all runs of one user. Anything in it can be made again.
class Cache {
 public:
  explicit Cache(const fs::path& folder) : folder_(fs::absolute(folder)) {}
  // $TRACEGATE_CACHE, else $XDG_CACHE_HOME/tracegate, else ~/.cache/tracegate.
  static Cache from_environment();

  const fs::path& folder() const { return folder_; }
  fs::path kernels() const { return folder_ / "kernels"; }
  fs::path snapshots() const { return folder_ / "snapshots"; }
  fs::path specs() const { return folder_ / "specs"; }
  fs::path debian_indexes() const { return folder_ / "debian"; }

  // Keeps other runs and threads out of one piece of work, for as long as the descriptor is open.
  Fd lock(const std::string& name) const;

  // From here until this process ends, no run trims the cache.
  void hold() const;
  // Makes what holds this path, if that is in the cache, the last to be trimmed. Returns the path.
  fs::path mark_used(fs::path path) const;

 private:
  // `kind` is LOCK_EX or LOCK_SH.
  Fd await_lock(const std::string& name, int kind) const;

  fs::path folder_;
};

// Its destruction lets go of a cache that was held. Unless another run still holds it, it then removes what
// killed runs have left, and the least recently used entries until the rest fit $TRACEGATE_CACHE_SIZE. What
// this run has used stays.
class CacheTrimming {
 public:
  CacheTrimming() = default;
  CacheTrimming(const CacheTrimming&) = delete;
  CacheTrimming& operator=(const CacheTrimming&) = delete;
  ~CacheTrimming();
};

// Under sudo, its destruction gives the invoking user what root has made in that user's cache. Our own files
// are theirs from the start, but not those that libarchive, skopeo or make writes.
class CacheHandover {
 public:
  CacheHandover() = default;
  CacheHandover(const CacheHandover&) = delete;
  CacheHandover& operator=(const CacheHandover&) = delete;
  ~CacheHandover();
};

// Removes all but the most recently changed of these files or folders.
void keep_newest(const std::vector<fs::path>& paths, std::size_t count);

}  // namespace tracegate
