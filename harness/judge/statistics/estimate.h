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
  // The prior for how many percent it grows with each percent of SMT contention. The samples refine it, but
  // its error never falls below the least one.
  double elasticity = 0;
  double elasticity_error = 0;
  double least_elasticity_error = 0;

  static Sensitivity of_builtin() { return {1, 0.1, 0.8, 0.4, 0.05}; }
  // Work that may wait for memory, or that is too long for the speed to be read in the midst of it.
  static Sensitivity of_other_work() { return {1, 0.25, 0.8, 0.4, 0.25}; }
  static Sensitivity of_count() { return {0, 0, 0, 0.8, 0}; }
  static Sensitivity unknown() { return {0, 0.5, 0, 0.8, 0.25}; }
  // Of a time of which only this share is work.
  Sensitivity diluted(double share) const;
};

// The processes' values, normalised to one machine speed.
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
  // The SMT contention that each process ran under, and the one that its value was normalised to.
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
