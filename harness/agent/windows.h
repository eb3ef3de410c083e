#pragma once

#include "agent/accounts.h"
#include "arch/instructions.h"
#include "arch/native.h"
#include "model/code_map.h"

namespace tracegate {

// Numbers the windows in which the QEMU plugin counts, as the plugin does.
class WindowMarks {
 public:
  // Opening one ends the one before.
  WindowWeight open() { return {mark(), false, 1}; }
  WindowWeight open_for_kernel() { return {mark(), true, 1}; }
  static void close() { native::mark<profile_mark::close_window>(); }
  // Code that is new from here on is spared the plugin's cost.
  static void finish() { native::mark<profile_mark::last_window_closed>(); }

 private:
  std::uint32_t mark() {
    native::mark<profile_mark::open_window>();
    return opened_++;
  }

  std::uint32_t opened_ = 0;
};

}  // namespace tracegate
