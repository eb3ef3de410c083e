#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tracegate {

// A window is a stretch of a guest's execution between two profile marks. The cost of one operation is the
// sum of the windows' instructions, each times its weight; the harness and timer ticks have negative ones.
struct WindowWeight {
  std::uint32_t window = 0;
  bool kernel_only = false;  // user space only spins there
  double weight = 0;
};

using Windows = std::vector<WindowWeight>;

struct CodeRange {
  std::string function;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

// What it takes, with the kernel's symbols, to turn the QEMU plugin's counts into a profile.
struct CodeMap {
  std::vector<CodeRange> ranges;   // code that neither a file nor those symbols describe
  std::vector<CodeRange> modules;  // each as one function, for a host that does not wait for their symbols
};

}  // namespace tracegate
