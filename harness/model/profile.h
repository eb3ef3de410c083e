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

// A place in a kernel function, and what is spent there.
struct CodeSite {
  std::string function;
  std::string callee;  // empty for the function's own instructions
  std::uint64_t address = 0;
  double cost = 0;
};

// Where a cell's cost goes. A kernel function has its bare name, with the compiler's clones counted under
// their source function. Any other ends in its place: "read [libc.so.6]", "tick [bpf]", "fill [ext4]".
struct Profile {
  bool sampled = false;         // estimated from perf_event samples, not counted
  Costs functions;              // without their callees; they add up to the cost
  Strings repeating;            // functions whose count is mostly rounds of a `rep` instruction
  Costs stacks;                 // the same cost by stack; baselines do not keep these
  Costs inclusive;              // of those that call others, with all that they call
  Costs calls;                  // of kernel functions, for one operation
  std::vector<CodeSite> sites;  // not stored: they mean something only beside the kernel's DWARF
  std::map<std::string, Strings> source_lines;  // of the functions that a change was blamed on

  // 0 for a function that did not run.
  double with_callees(const std::string& function) const {
    const Costs& costs = inclusive.contains(function) ? inclusive : functions;
    return costs.contains(function) ? costs.at(function) : 0;
  }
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

// A function with all that it calls, before and after.
struct CallChange {
  std::string function;
  unsigned depth = 0;  // below the function that is blamed
  double before = 0;
  double after = 0;
  double calls_before = 0;
  double calls_after = 0;

  double change() const { return after - before; }
};

// What accounts for a change of cost.
struct Cause {
  std::vector<CallChange> calls;  // the function that is blamed, and then its callees, each before its own
  Strings callers;                // of the first, the innermost first
  Strings gone;                   // functions that no longer run, the dearest first
  std::vector<FunctionChange>
      activity;  // page faults and context switches for one operation, if they changed
};

// Whether it compares two profiles.
inline bool has_before(const Explanation& explanation) {
  return !explanation.empty() && explanation.front().before;
}

}  // namespace tracegate
