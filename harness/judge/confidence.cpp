#include "judge/confidence.h"

#include <algorithm>
#include <cmath>

namespace tracegate {
namespace {

// A baseline is measured within minutes, and cannot show what changes from one day to the next.
constexpr double least_spread = 0.01;
// Of the spread between stretches, what a run of many does not average away.
constexpr double lasting_share = 0.6;

}  // namespace

Margins margins_of(const Uncertainty& uncertainty, std::size_t checks, double leeway) {
  const auto margin = [&](double chance) {
    return uncertainty.error * critical_t(2 * chance / looks.size(), uncertainty.degrees);
  };
  const double usual = margin(borderline_chance);
  // Any one check can fail a run, but all must pass it. So only the chance of a false alarm is shared out.
  return {std::max(usual, margin(false_alarm_chance / static_cast<double>(checks)) - leeway), usual};
}

Forecast forecast(const Estimate& baseline, const Speed& then, const Speed& now) {
  const double slower = now.step_ns / then.step_ns - 1;
  const double more_crowded = now.crowding - then.crowding;
  const double factor = 1 + baseline.clock_share * slower;
  const double value = baseline.value + baseline.slope * more_crowded;
  return {factor * value, sum_of({{factor * baseline.error, baseline.degrees},
                                  {factor * baseline.slope_error * std::abs(more_crowded)},
                                  {baseline.clock_share_error * std::abs(value * slower)}})};
}

Uncertainty between_runs(const Estimate& baseline, const Estimate& now, double scale) {
  // An exact count stays exact.
  const double least = baseline.error > 0 ? least_spread * scale : 0;
  // The rest is in the error of a run that has stretches of its own.
  const double spread = baseline.spread * (now.stretches > 0 ? lasting_share : 1);
  if (baseline.stretches == 0 || spread <= least) return {std::max(least, spread)};
  return sum_of({{least}, {std::sqrt(spread * spread - least * least), baseline.stretches - 1.0}});
}

}  // namespace tracegate
