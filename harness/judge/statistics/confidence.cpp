#include "judge/statistics/confidence.h"

#include <algorithm>
#include <cmath>

namespace tracegate {
namespace {

// A baseline is measured within minutes, and cannot show what changes from one day to the next.
constexpr double least_spread = 0.01;
// The share of the spread between groups of processes that a long run does not average away.
constexpr double lasting_share = 0.6;
// By how many percent a line may be off, for each percent of contention away from where it was fitted.
constexpr double bend = 1;
// The share by which the cost of contention varies with what the SMT sibling runs.
constexpr double neighbours_differ = 0.3;

Uncertainty drift_of(const Estimate& baseline, double spread, double scale) {
  // An exact count stays exact.
  const double least = baseline.error > 0 ? least_spread * scale : 0;
  if (baseline.stretches == 0 || spread <= least) return {std::max(least, spread)};
  return sum_of({{least}, {std::sqrt(spread * spread - least * least), baseline.stretches - 1.0}});
}

}  // namespace

Margins margins_of(const Uncertainty& uncertainty, std::size_t checks, double leeway) {
  const auto margin = [&](double chance) {
    return uncertainty.error * critical_t(2 * chance / looks.size(), uncertainty.degrees);
  };
  const double usual = margin(borderline_chance);
  // Any one check can fail a run, but all must pass it. So only the chance of a false alarm is shared out.
  return {std::max(usual, margin(false_alarm_chance / static_cast<double>(checks)) - leeway), usual};
}

Forecast forecast(const Estimate& baseline, const Speed& then, const Speed& now, double distance) {
  const double slower = now.step_ns / then.step_ns - 1;
  const double more_contended = now.contention - then.contention;
  const double factor = 1 + baseline.clock_share * slower;
  const double value = baseline.value + baseline.slope * more_contended;
  return {factor * value, sum_of({{factor * baseline.error, baseline.degrees},
                                  {factor * baseline.slope_error * std::abs(more_contended)},
                                  {bend * baseline.clock_share * std::abs(factor * value) * distance},
                                  {baseline.clock_share_error * std::abs(value * slower)}})};
}

std::vector<Match> match_at_speed(const Estimate& baseline, const Speed& then, const Estimate& today,
                                  const Speed& now) {
  const double slower = now.step_ns / then.step_ns - 1;
  std::vector<Band> bands = baseline.bands;
  for (Band& band : bands) {
    band.value *= 1 + baseline.clock_share * slower;
    band.error *= 1 + baseline.clock_share * slower;
  }
  std::vector<Match> matches = match_bands(bands, today.bands);
  for (Match& match : matches) {
    match.uncertainty =
        sum_of({match.uncertainty, {baseline.clock_share_error * std::abs(match.before * slower)}});
  }
  return matches;
}

Uncertainty between_runs(const Estimate& baseline, const Estimate& now, double scale) {
  // The rest is in the error of a run that has stretches of its own.
  return drift_of(baseline, baseline.spread * (now.stretches > 0 ? lasting_share : 1), scale);
}

Uncertainty between_matches(const Estimate& baseline, double scale) {
  return drift_of(baseline, baseline.band_spread * lasting_share, scale);
}

Uncertainty between_neighbours(double value, double excess) {
  return {neighbours_differ * excess * std::abs(value)};
}

}  // namespace tracegate
