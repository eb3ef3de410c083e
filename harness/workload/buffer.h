#pragma once

#include <sys/types.h>

#include <cstring>
#include <memory>
#include <new>

namespace tracegate {

// Bytes that start on a page, so that copying them costs the same wherever the heap stands.
class Buffer {
 public:
  explicit Buffer(std::size_t size) : size_(size), data_(static_cast<char*>(operator new(size, alignment))) {
    std::memset(data(), 'x', size);
  }

  char* data() const { return data_.get(); }
  ssize_t ssize() const { return static_cast<ssize_t>(size_); }

 private:
  static constexpr std::align_val_t alignment{4096};
  struct Free {
    void operator()(char* data) const { operator delete(data, alignment); }
  };

  std::size_t size_;
  std::unique_ptr<char, Free> data_;
};

}  // namespace tracegate
