#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "probe/plan/kernel_facts.h"

namespace tracegate {

// Who calls whom in a kernel, read from its code in memory. The scan does not decode instructions,
// so it may see a call that is none; it misses no direct one.
class CallGraph {
 public:
  // Empty if the kernel's addresses are hidden.
  static std::vector<Fetch> memory_needed(const KernelFacts& kernel);
  // `memory` is what those gave. The kernel must outlive this.
  CallGraph(const KernelFacts& kernel, Strings memory);

  // Nothing calls the function, no code or static data holds its address, and modules cannot use it: the
  // compiler has inlined it wherever it is used, and kept a copy that never runs. Or else boot code
  // registered it as a callback, so this is no proof by itself.
  bool is_dead(const KernelSymbol& function) const;
  // Those that it calls, less the helpers that everything calls.
  std::vector<const KernelSymbol*> callees(const KernelSymbol& function) const;

 private:
  const KernelFacts& kernel_;
  Strings memory_;  // the code first
  std::uint64_t code_start_ = 0;
  std::unordered_map<std::uint64_t, unsigned> call_sites_;  // by each function's address
};

}  // namespace tracegate
