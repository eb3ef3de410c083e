#pragma once

#include <string>

#include "base/error.h"
#include "base/units.h"

namespace tracegate {

// A run past this would take most of a day, and is more likely a slip. `what` is "cells" or "trials".
inline void check_matrix_size(std::size_t size, const std::string& what) {
  constexpr std::size_t limit = 20'000;
  if (size <= limit) return;
  throw InputError("the run has at least " + format_number(static_cast<double>(size)) + " " + what +
                   ", and the limit is 20,000; split it into several runs");
}

}  // namespace tracegate
