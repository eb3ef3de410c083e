#pragma once

#include <array>
#include <functional>
#include <string>

#include "base/fd.h"

namespace tracegate {

// Keeps other runs off this kernel: they would spoil each other's figures, and need the same global state.
// A child that inherits the descriptors holds the lock too.
class MachineLock {
 public:
  // If it has to wait, it tells `notify` for whom. Ctrl-C gets through.
  explicit MachineLock(const std::function<void(const std::string&)>& notify);

  // Either may be -1.
  std::array<int, 2> fds() const { return {held_[0].get(), held_[1].get()}; }

 private:
  std::array<Fd, 2> held_;
};

}  // namespace tracegate
