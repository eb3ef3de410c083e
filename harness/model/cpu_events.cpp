#include "model/cpu_events.h"

#include <cmath>

namespace tracegate {
namespace {

// What is left of subtracting the harness would otherwise fill every file with digits.
void set_rounded(EventRates& rates, const std::string& name, double rate) {
  constexpr double steps = 1e6;
  if (const double rounded = std::round(rate * steps) / steps; rounded != 0) rates[name] = rounded;
}

}  // namespace

double value_in(const std::map<std::string, double>& figures, const std::string& name) {
  const auto found = figures.find(name);
  return found == figures.end() ? 0 : found->second;
}

EventRates rates_of(const EventVector& events) {
  EventRates rates;
  for (const CpuEventKind& kind : cpu_event_kinds) set_rounded(rates, kind.name, events[kind.event]);
  return rates;
}

EventCounts mean_of_rounds(std::span<const EventVector> rounds) {
  const auto count = static_cast<double>(rounds.size());
  EventVector mean;
  for (const EventVector& round : rounds) mean.add(round, 1 / count);
  EventCounts counted{rates_of(mean)};
  if (rounds.size() < 2) return counted;
  for (const CpuEventKind& kind : cpu_event_kinds) {
    double squares = 0;
    for (const EventVector& round : rounds) squares += std::pow(round[kind.event] - mean[kind.event], 2);
    set_rounded(counted.errors, kind.name, std::sqrt(squares / (count - 1) / count));
  }
  return counted;
}

EventCounts difference_of(const EventCounts& with, const EventCounts& without) {
  EventCounts difference;
  for (const CpuEventKind& kind : cpu_event_kinds) {
    set_rounded(difference.counts, kind.name,
                value_in(with.counts, kind.name) - value_in(without.counts, kind.name));
    set_rounded(difference.errors, kind.name,
                std::hypot(value_in(with.errors, kind.name), value_in(without.errors, kind.name)));
  }
  return difference;
}

}  // namespace tracegate
