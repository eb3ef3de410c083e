#pragma once

#include <string>

#include "base/fd.h"

namespace tracegate {

// The kernel's messages from construction on. There are none for a user who may not read them.
class KernelLog {
 public:
  KernelLog();

  // One message a line, up to a limit.
  std::string read_new();

 private:
  Fd device_;
};

}  // namespace tracegate
