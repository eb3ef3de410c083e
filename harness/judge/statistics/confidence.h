#pragma once

// How sure a verdict on the wall clock must be. docs/statistics.md explains it.

#include <array>
#include <cstddef>

#include "judge/statistics/bands.h"
#include "judge/statistics/statistics.h"
#include "model/wall.h"

namespace tracegate {

// The sample sizes, in processes, at which a cell is judged. If its time runs out, that counts as the next.
inline constexpr std::array<std::size_t, 6> looks{16, 32, 64, 128, 256, 512};

// The chance that a run fails though nothing has changed.
inline constexpr double false_alarm_chance = 0.002;
// The chance that a gate gives either verdict when its metric has grown by just the tolerance.
inline constexpr double borderline_chance = 0.1;

// How far an estimate must lie beyond a limit to fail, and within it to pass.
struct Margins {
  double to_fail = 0;
  double to_pass = 0;
};

// For one of so many checks, among which the chance of a false alarm is shared out. `leeway` is how far
// the limit lies from an unchanged figure.
Margins margins_of(const Uncertainty& uncertainty, std::size_t checks, double leeway);

// What a baseline's processes would show at another speed.
struct Forecast {
  double value = 0;
  Uncertainty uncertainty;
};
// Along the baseline's line. `distance` is how far today's processes lie from its own, as a share of
// contention.
Forecast forecast(const Estimate& baseline, const Speed& then, const Speed& now, double distance);
// As match_bands(), with the baseline brought to today's clock.
std::vector<Match> match_at_speed(const Estimate& baseline, const Speed& then, const Estimate& today,
                                  const Speed& now);

// How far a run at another time may lie from the baseline, however many processes it has. `scale` is what
// the tolerance is a share of.
Uncertainty between_runs(const Estimate& baseline, const Estimate& now, double scale);
// The same for a Match.
Uncertainty between_matches(const Estimate& baseline, double scale);
// The same measured contention can cost more or less, depending on what the SMT sibling runs.
// `excess` is the share of `value` that is due to contention.
Uncertainty between_neighbours(double value, double excess);

}  // namespace tracegate
