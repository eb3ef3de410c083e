#pragma once

// From one value for each process to an Estimate. docs/statistics.md explains the steps.

#include <optional>
#include <span>
#include <vector>

#include "model/wall.h"

namespace tracegate {

// What is known beforehand of how a metric follows the machine's speed.
struct Sensitivity {
  double clock_share = 0;
  double clock_share_error = 0;
  // Percent for each percent of contention. The samples correct it, down to the least error.
  double elasticity = 0;
  double elasticity_error = 0;
  double least_elasticity_error = 0;

  static Sensitivity of_builtin();
  // Work that may wait for memory, or that is too long for the speed to be read in the midst of it.
  static Sensitivity of_other_work();
  static Sensitivity of_count();
  static Sensitivity unknown();
  // Of a time of which only this share is work.
  Sensitivity diluted(double share) const;
};

// The values that the processes would have had at one speed.
struct Levelled {
  std::vector<double> values;
  double error = 0;  // that levelling has added to their mean
  // As in an Estimate.
  double clock_share = 0;
  double clock_share_error = 0;
  double slope = 0;
  double slope_error = 0;
  // Of differences between pairs: the spread from run to run that pairing cannot cancel.
  std::optional<double> unpaired_spread;
  // What each process really met, and what it was brought to.
  std::vector<double> contention;
  double to_contention = 0;
};

Speed mean_speed(std::span<const Speed> speeds);

// Takes one speed for each value.
Levelled level(std::span<const double> values, std::span<const Speed> speeds, const Speed& to,
               const Sensitivity& sensitivity);

// Pair by pair.
Levelled difference_of(const Levelled& traced, const Levelled& control);
Levelled ratio_of(const Levelled& traced, const Levelled& control);

// The values must be in order of time, and at least two.
Estimate estimate_of(const Levelled& levelled);

}  // namespace tracegate
