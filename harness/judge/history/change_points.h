#pragma once

#include <span>
#include <utility>
#include <vector>

namespace tracegate {

// In a noisy series, fewer values than this at a level are outliers.
inline constexpr std::size_t shortest_noisy_piece = 5;

// What is left of a series without its noise.
struct SeriesShape {
  std::vector<double> levels;      // one for each value
  std::vector<std::size_t> steps;  // the first value after each
  // The first and last value of each run without a step over which the level moves all the same.
  std::vector<std::pair<std::size_t, std::size_t>> drifts;
};

// Finds the steps and drifts that are larger than `threshold`, and than the series' own noise explains.
// In an exact series, a single value can be a level.
SeriesShape shape_of(std::span<const double> values, double threshold, bool is_exact);

}  // namespace tracegate
