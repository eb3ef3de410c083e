#pragma once

namespace tracegate {

// Under sudo, its destruction gives the invoking user what root has made in that user's cache. Our own files
// are theirs from the start, but not those of apt, dpkg or make.
class CacheHandover {
 public:
  CacheHandover() = default;
  CacheHandover(const CacheHandover&) = delete;
  CacheHandover& operator=(const CacheHandover&) = delete;
  ~CacheHandover();
};

}  // namespace tracegate
