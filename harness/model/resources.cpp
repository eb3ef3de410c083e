#include "model/resources.h"

#include <fmt/format.h>

namespace tracegate {

std::string describe(const DataName& name) {
  if (!name.members.empty()) return fmt::format("{} ({})", name.data, join(name.members, ", "));
  return name.offset == 0 ? name.data : fmt::format("{}+{}", name.data, name.offset);
}

// The names of all other data have a space.
Strings variables_in(const SharedLine& line) {
  const std::string names = replace_all(line.name.data, ", ", ",");
  return contains(names, " ") ? Strings() : split(names, ",");
}

const char* kind_of_sharing(const SharedLine& line) {
  return line.is_false_sharing ? "false sharing" : line.name.is_lock ? "a lock" : "true sharing";
}

double MemoryUse::total(double PoolUse::*part) const {
  double sum = 0;
  for (const auto& [name, use] : pools) sum += use.*part;
  return sum;
}

}  // namespace tracegate
