#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "judge/judge.h"
#include "report/formats.h"

namespace tracegate {
namespace {

// Weights must be whole, and a timer's tick costs less than one instruction for each operation.
constexpr double operations_per_weight = 1000;

std::string as_line(std::string_view stack) {
  std::string line = replace_all(printable(stack), "\n", " ");
  // flamegraph.pl would read a number at the end of a name as the first weight of a differential.
  const std::size_t before_number = line.find_last_not_of("0123456789. ");
  std::replace(line.begin() + static_cast<std::ptrdiff_t>(before_number + 1), line.end(), ' ', '_');
  return line;
}

}  // namespace

std::string render_folded(const Result& result, const Style& /*style*/) {
  std::string text;
  for (const Cell& cell : result.cells) {
    if (count_problem(cell)) continue;
    std::string root;
    for (const std::string& name : {cell.kernel, cell.scenario, cell.tracer})
      root += replace_all(name, ";", ":") + ";";
    for (const auto& [stack, cost] : cell.profile.stacks) {
      const long long weight = std::llround(cost * operations_per_weight);
      if (weight > 0) text += fmt::format("{} {}\n", as_line(root + stack), weight);
    }
  }
  return text;
}

}  // namespace tracegate
