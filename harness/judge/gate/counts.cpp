#include <fmt/format.h>

#include "base/units.h"
#include "judge/judge.h"

namespace tracegate {
namespace {

// Keeps a count that is exactly at its limit within it: 29% of 100 is 28.999... in binary.
constexpr double rounding_slack = 1e-6;

std::string count_of_events(double count) {
  return format_number(count) + (count == 1 ? " event" : " events");
}

std::optional<std::string> problem_with(const Events& events, const Rules& rules, bool has_counters) {
  const auto seen = static_cast<double>(events.seen);
  const auto lost = static_cast<double>(events.lost);

  if (lost > rules.max_lost * (seen + lost) + rounding_slack) {
    return fmt::format("lost {} of {}, {}; {} may be lost", format_number(lost), count_of_events(seen + lost),
                       format_percent(lost / (seen + lost)),
                       rules.max_lost > 0 ? format_percent(rules.max_lost) : "none");
  }

  const bool is_silent = seen == 0 && !has_counters;
  if (!events.expected) {
    if (is_silent) return "saw no event; if none is expected, set events_per_op = 0";
    return std::nullopt;
  }
  const auto expected = static_cast<double>(*events.expected);
  if (is_silent && expected > 0) return "saw no event, expected " + format_number(expected);

  // Only events that were reported lost explain a shortfall, however many more the scenario would allow.
  const double margin = rules.events_tolerance * expected + rounding_slack;
  if (seen <= expected + margin && seen + lost >= expected - margin) return std::nullopt;
  std::string problem = "saw " + count_of_events(seen);
  if (lost > 0) problem += " and lost " + format_number(lost);
  problem += ", expected " + format_number(expected);
  if (rules.events_tolerance > 0) problem += " within " + format_percent(rules.events_tolerance);
  return problem;
}

}  // namespace

std::optional<std::string> count_problem(const Cell& cell) {
  if (cell.outcome != Outcome::measured || cell.is_control()) return std::nullopt;
  if (cell.layers.empty()) return problem_with(cell.events, cell.rules, !cell.counters.empty());
  for (const Layer& layer : cell.layers) {
    const auto type = cell.setup.find("tracer." + layer.tracer + ".type");
    const bool has_counters = type != cell.setup.end() && type->second == "perf-stat";
    if (const auto problem = problem_with(layer.events, layer.rules, has_counters))
      return layer.tracer + " " + *problem;
  }
  return std::nullopt;
}

}  // namespace tracegate
