#pragma once

#include <cstdint>
#include <string>

#include "base/fd.h"

namespace tracegate {

// The kernel's messages. There are none for a user who may not read them.
class KernelLog {
 public:
  enum class From { boot, now };
  explicit KernelLog(From start = From::now);

  // One message a line, up to about `longest` bytes.
  std::string read_new(std::size_t longest = 65536);

 private:
  Fd device_;
};

// Grows when the kernel warns or oopses, and anyone may read it. Before 6.2 it shows only the first of each.
std::uint64_t kernel_trouble_count();

}  // namespace tracegate
