#include "model/stacks.h"

#include <cmath>
#include <set>

namespace tracegate {
namespace {

constexpr double least_share_of_a_stack = 0.0005;

std::string innermost(const std::string& stack) {
  return stack.substr(stack.rfind(';') + 1);
}

// The stack itself, and each of its callers'.
template <typename Visit>
void for_each_prefix(std::string_view stack, Visit visit) {
  for (std::size_t end = stack.find(';'); end != stack.npos; end = stack.find(';', end + 1)) {
    visit(stack.substr(0, end));
  }
  visit(stack);
}

Costs prune(const Costs& stacks) {
  std::map<std::string_view, double> with_callees;
  for (const auto& entry : stacks) {
    for_each_prefix(entry.first, [&](std::string_view prefix) { with_callees[prefix] += entry.second; });
  }
  const double least = total_of(stacks) * least_share_of_a_stack;
  Costs pruned;
  for (const auto& [stack, cost] : stacks) {
    std::string_view kept;
    bool is_cut = false;
    for_each_prefix(stack, [&](std::string_view prefix) {
      is_cut = is_cut || (!kept.empty() && with_callees[prefix] < least);
      if (!is_cut) kept = prefix;
    });
    pruned[std::string(kept)] += cost;
  }
  return pruned;
}

Costs inclusive_costs(const Costs& stacks) {
  Costs costs;
  std::set<std::string> callers;
  for (const auto& [stack, cost] : stacks) {
    const Strings functions = split(stack, ";");
    if (functions.empty()) continue;
    callers.insert(functions.begin(), functions.end() - 1);
    for (const std::string& function : std::set(functions.begin(), functions.end())) costs[function] += cost;
  }
  std::erase_if(costs, [&](const auto& entry) { return !callers.contains(entry.first); });
  return costs;
}

Costs tidy(Costs costs) {
  // An operation can take less than a nanosecond.
  const double steps = total_of(costs) < 5 ? 10'000 : 100;
  for (auto& [name, cost] : costs) cost = std::round(cost * steps) / steps;
  std::erase_if(costs, [](const auto& entry) { return entry.second <= 0; });
  return costs;
}

}  // namespace

bool starts_a_stack(std::string_view function) {
  static const Strings interrupts{"irq_entries_start", "asm_common_interrupt", "el0_irq",
                                  "el1_irq",           "el0t_64_irq",          "el1h_64_irq"};
  return function.starts_with("asm_sysvec_") || is_one_of(function, interrupts) ||
         function == "tracegate::Driver::run [tracegate-workload]" ||
         function.starts_with("tracegate::bare::repeat_");
}

std::string extend_stack(const std::string& stack, const std::string& function) {
  if (stack.empty() || starts_a_stack(function)) return function;
  // A retpoline calls itself, and recursion would only add rows.
  return innermost(stack) == function ? stack : stack + ";" + function;
}

Profile profile_of_stacks(const Costs& stacks) {
  Costs functions;
  for (const auto& [stack, cost] : stacks) functions[innermost(stack)] += cost;
  return {.functions = tidy(functions),
          .stacks = tidy(prune(stacks)),
          .inclusive = tidy(inclusive_costs(stacks))};
}

Profile profile_of_samples(Costs samples, double total) {
  const double count = total_of(samples);
  for (auto& entry : samples) entry.second *= total / count;
  Profile profile = profile_of_stacks(samples);
  profile.sampled = true;
  profile.inclusive.clear();
  return profile;
}

double total_of(const Costs& costs) {
  double total = 0;
  for (const auto& [name, cost] : costs) total += cost;
  return total;
}

}  // namespace tracegate
