// The function with the most new instructions is often only a helper, such as delay_tsc. What changed is the
// deepest function that is called as often as before, and whose calls now cost more.

#include "judge/cause.h"

#include <cmath>
#include <set>

#include "arch/architecture.h"
#include "model/cpu_events.h"
#include "model/stacks.h"

namespace tracegate {
namespace {

class CauseFinder {
 public:
  CauseFinder(const Profile& after, const Profile& before)
      : after_(after), before_(before), growth_(total_of(after.functions) - total_of(before.functions)) {
    for (const Profile* side : {&after, &before}) {
      for (const auto& [stack, cost] : side->stacks) add_stack(split(stack, ";"), cost);
    }
  }

  bool has_change() const { return std::abs(growth_) > 0.002 * total_of(before_.functions); }

  Cause find() const {
    Cause cause{.gone = gone()};
    if (const std::optional<CallChange> blamed = blame()) {
      add_with_callees(cause.calls, *blamed);
      cause.callers = callers_of(blamed->function);
    }
    std::vector<std::pair<std::string, std::string>> counted{{"page faults", "handle_mm_fault"}};
    for (const Architecture* const one : architectures())
      counted.emplace_back("context switches", one->context_switch);
    for (const auto& [name, function] : counted) {
      const CallChange calls = change_of(function);
      if (!is_called_alike(calls) && std::abs(calls.calls_after - calls.calls_before) >= 0.05)
        cause.activity.push_back({name, calls.calls_before, calls.calls_after});
    }
    return cause;
  }

 private:
  void add_stack(const Strings& functions, double cost) {
    for (std::size_t i = 0; i < functions.size(); ++i) {
      const bool follows_kernel = i > 0 && !functions[i - 1].ends_with(']');
      if (!follows_kernel) entries_.insert(functions[i]);
      if (i > 0) callees_[functions[i - 1]][functions[i]] += cost;
    }
  }

  CallChange change_of(const std::string& function) const {
    return {function,
            0,
            before_.with_callees(function),
            after_.with_callees(function),
            value_in(before_.calls, function),
            value_in(after_.calls, function)};
  }

  static bool is_called_alike(const CallChange& one) {
    return std::abs(one.calls_after - one.calls_before) <= 0.05 * one.calls_before;
  }

  // If the kernel is entered more often, as for page faults, no function in it is called as before.
  std::optional<CallChange> blame() const {
    for (const double least_share : {0.8, 0.5, 0.25}) {
      std::optional<CallChange> deepest;
      std::optional<CallChange> entry;
      for (const auto& [function, calls] : (growth_ > 0 ? after_ : before_).calls) {
        const CallChange one = change_of(function);
        if (one.change() / growth_ < least_share) continue;
        if (is_called_alike(one) && (!deepest || one.after < deepest->after)) deepest = one;
        if (entries_.contains(function) && (!entry || one.change() / entry->change() > 1)) entry = one;
      }
      if (deepest || entry) return deepest ? deepest : entry;
    }
    return std::nullopt;
  }

  // The two callees that changed most, and so on below the first. A callee's figures are those of all its
  // calls.
  void add_with_callees(std::vector<CallChange>& calls, const CallChange& blamed) const {
    constexpr unsigned deepest = 4;
    std::vector<CallChange> seconds;
    for (calls = {blamed}; calls.back().depth < deepest && callees_.contains(calls.back().function);) {
      std::multimap<double, CallChange, std::greater<>> by_share;
      for (const auto& [callee, cost] : callees_.at(calls.back().function)) {
        CallChange one = change_of(callee);
        one.depth = calls.back().depth + 1;
        const bool is_listed = std::ranges::count(calls, callee, &CallChange::function) > 0;
        if (!is_listed && one.change() / blamed.change() >= 0.15)
          by_share.emplace(one.change() / blamed.change(), one);
      }
      if (by_share.empty()) break;
      calls.push_back(by_share.begin()->second);
      if (by_share.size() > 1) seconds.push_back(std::next(by_share.begin())->second);
    }
    calls.insert(calls.end(), seconds.rbegin(), seconds.rend());
  }

  Strings callers_of(std::string function) const {
    constexpr std::size_t most_callers = 3;
    Strings callers;
    while (callers.size() < most_callers && !entries_.contains(function)) {
      const auto busiest = std::ranges::max_element(
          callees_, {}, [&](const auto& caller) { return value_in(caller.second, function); });
      if (busiest == callees_.end() || !busiest->second.contains(function) ||
          is_one_of(busiest->first, callers))
        break;
      function = callers.emplace_back(busiest->first);
    }
    return callers;
  }

  Strings gone() const {
    constexpr std::size_t most_named = 3;
    std::multimap<double, std::string, std::greater<>> by_cost;
    for (const auto& [function, calls] : before_.calls) {
      const CallChange one = change_of(function);
      if (one.after == 0 && calls >= 0.5 && one.before >= 0.02 * total_of(before_.functions))
        by_cost.emplace(one.before, function);
    }
    Strings names;
    for (const auto& [cost, function] : by_cost) {
      if (names.size() < most_named) names.push_back(function);
    }
    return names;
  }

  const Profile& after_;
  const Profile& before_;
  double growth_;
  std::map<std::string, Costs> callees_;
  std::set<std::string> entries_;  // where the kernel is entered
};

}  // namespace

std::optional<Cause> find_cause(const Profile& after, const Profile& before) {
  if (after.calls.empty() || before.calls.empty()) return std::nullopt;
  const CauseFinder finder(after, before);
  return finder.has_change() ? std::optional(finder.find()) : std::nullopt;
}

}  // namespace tracegate
