#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"

namespace tracegate {

// Costs are in the unit of the cell's `cost`, by function or by call stack. A stack is its functions,
// outermost first, joined by semicolons.
using Costs = std::map<std::string, double>;

// The name under which code without any symbol or file is counted.
inline constexpr const char* unattributed = "[unknown]";

// In an explanation, what the functions' figures leave of the cost.
inline constexpr const char* remainder_name = "[remainder]";

// Where a cell's cost goes. A kernel function has its bare name, with the compiler's clones counted under
// their source function. Any other ends in its place: "read [libc.so.6]", "tick [bpf]", "fill [ext4]".
struct Profile {
  bool sampled = false;  // estimated from perf_event samples, not counted
  Costs functions;       // without their callees; they add up to the cost
  Strings repeating;     // functions whose count is mostly rounds of a `rep` instruction
  Costs stacks;          // the same cost by stack; baselines do not keep these

  bool empty() const { return functions.empty(); }
};

struct FunctionChange {
  std::string function;
  std::optional<double> before;  // unset without a reference
  double after = 0;
  bool repeating = false;  // here or in the reference

  double change() const { return after - before.value_or(0); }
};
// Largest change first.
using Explanation = std::vector<FunctionChange>;

// Whether it compares two profiles.
inline bool has_before(const Explanation& explanation) {
  return !explanation.empty() && explanation.front().before;
}

}  // namespace tracegate
