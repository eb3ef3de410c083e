#include "judge/gate/cpu_events.h"

#include <fmt/format.h>

#include <cmath>

#include "base/units.h"

namespace tracegate {
namespace {

std::string signed_count(double change) {
  return (change < 0 ? "-" : "+") + format_number(std::round(std::abs(change) * 100) / 100);
}

const Costs& functions_with(const CpuEvents& events, const std::string& event) {
  static const Costs none;
  return events.functions.contains(event) ? events.functions.at(event) : none;
}

// A run without call stacks knows a module's code only as "[ext4]", so its functions are then taken together.
Costs changes_by_function(const Costs& now, const Costs& before) {
  Costs changes;
  for (const auto& [side, sign] : {std::pair(&now, 1), std::pair(&before, -1)}) {
    for (const auto& [function, count] : *side) {
      const std::string place = function.substr(std::min(function.rfind('['), function.size()));
      const bool is_whole = now.contains(place) != before.contains(place);
      changes[is_whole ? place : function] += sign * count;
    }
  }
  return changes;
}

// " in vfs_write", or " (+3 in vfs_write, +2 in fput)".
std::string places_of(double change, const Costs& by_function) {
  constexpr std::size_t most_named = 3;
  std::multimap<double, std::string, std::greater<>> shares;
  for (const auto& [function, own] : by_function) {
    if (own / change >= 0.05 && std::abs(own) >= 0.005) shares.emplace(own / change, function);
  }
  if (shares.empty()) return "";
  if (std::abs(shares.begin()->first - 1) < 0.05) return " in " + shares.begin()->second;
  Strings places;
  for (const auto& [share, function] : shares) {
    if (places.size() < most_named) places.push_back(signed_count(share * change) + " in " + function);
  }
  return " (" + join(places, ", ") + ")";
}

}  // namespace

Strings changed_events(const Cell& cell, const BaselineCell& baseline, const std::string& metric_name,
                       const MachineProfile& machine) {
  constexpr std::size_t most_named = 4;
  if (!cell.cpu_events || !baseline.cpu_events) return {};
  const auto counts_of = [&](const CpuEvents& events) {
    return metric_name == metric::cycles ? events.cost.counts : events.overhead.value_or(events.cost).counts;
  };
  const EventRates now = counts_of(*cell.cpu_events);
  const EventRates before = counts_of(*baseline.cpu_events);
  const double growth = cell.metrics.at(metric_name).value - baseline.metrics.at(metric_name).value;
  std::multimap<double, std::string, std::greater<>> lines;
  std::multimap<double, std::string, std::greater<>> restating;
  for (const CpuEventKind& kind : cpu_event_kinds) {
    const double change = value_in(now, kind.name) - value_in(before, kind.name);
    const double cycles = change * machine.price_of(kind.name);
    if (kind.event == CpuEvent::string_rounds || !(cycles / growth >= 0.05) || std::abs(change) < 0.005)
      continue;
    const std::string count = signed_count(change);
    const Costs by_function = changes_by_function(functions_with(*cell.cpu_events, kind.name),
                                                  functions_with(*baseline.cpu_events, kind.name));
    (restates_cost(kind.event) ? restating : lines)
        .emplace(std::abs(cycles),
                 fmt::format("{} {}{}: about {} cycles", count, count.substr(1) == "1" ? kind.one : kind.many,
                             places_of(change, by_function), signed_count(cycles)));
  }
  // Code can grow dearer by its mix alone, as when branches replace arithmetic.
  const std::string counted = metric_name == metric::cycles ? metric::cost : metric::overhead;
  const double by_instructions = (cell.metrics.at(counted).value - baseline.metrics.at(counted).value) *
                                 machine.price_of(instructions_price);
  if (by_instructions / growth < 0.25) lines.merge(restating);
  Strings dearest;
  for (const auto& [cycles, line] : lines) {
    if (dearest.size() < most_named) dearest.push_back(line);
  }
  return dearest;
}

}  // namespace tracegate
