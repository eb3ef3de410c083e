#pragma once

#include <vector>

#include "model/code_map.h"
#include "sys/profile_marks.h"

namespace tracegate {

// Numbers the windows in which the QEMU plugin counts, as the plugin does.
class WindowMarks {
 public:
  // Opening one ends the one before.
  WindowWeight open() { return {mark(), false, 1}; }
  WindowWeight open_for_kernel() { return {mark(), true, 1}; }
  static void close() { profile_mark::execute<profile_mark::close_window>(); }

 private:
  std::uint32_t mark() {
    profile_mark::execute<profile_mark::open_window>();
    return opened_++;
  }

  std::uint32_t opened_ = 0;
};

// A number of instructions, and the windows in which they were executed. Arithmetic keeps the two in step, so
// a profile adds up to the cost.
struct Account {
  double instructions = 0;
  std::vector<WindowWeight> windows;

  Account& add(const Account& other, double times) {
    instructions += other.instructions * times;
    for (const WindowWeight& part : other.windows) {
      windows.push_back({part.window, part.kernel_only, part.weight * times});
    }
    return *this;
  }
};

}  // namespace tracegate
