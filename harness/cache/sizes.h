#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/files.h"

namespace tracegate {

// The room that the cache's entries take. A kernel's headers or build are tens of thousands of files, so a
// folder's size is kept for as long as its time of modification stands, which each use renews.
class CacheSizes {
 public:
  explicit CacheSizes(fs::path cache);

  std::uint64_t bytes_of(const fs::path& entry);
  // Keeps the sizes of the folders that were asked for.
  void save() const;

 private:
  fs::path cache_;
  // By "PATH@TIME".
  std::map<std::string, std::uint64_t> stored_;
  std::map<std::string, std::uint64_t> current_;
};

}  // namespace tracegate
