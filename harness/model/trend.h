#pragma once

#include <string>

#include "model/profile.h"

namespace tracegate {

// Where a tracer's overhead, or a control's cost, moves from one of many kernels to the next.
struct TrendStep {
  std::string scenario;
  std::string tracer;
  std::string from;  // labels
  std::string to;
  double before = 0;
  double after = 0;
  Explanation functions;  // those that changed most; empty unless both cells were explained
  Strings options;        // of the config, which changed and are named like one of those: "LRU_GEN on"
};

}  // namespace tracegate
