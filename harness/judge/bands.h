#pragma once

// Comparing two runs like with like. Cost does not follow crowding along a line: on some CPUs it jumps as
// soon as the core's other thread works at all. So a line that one run has fitted misleads at another's
// speed.

#include <optional>
#include <span>
#include <vector>

#include "judge/statistics.h"
#include "model/wall.h"

namespace tracegate {

struct Banded {
  std::vector<Band> bands;        // in rising order
  std::vector<double> residuals;  // from their band's value, in order of time, of bands that can be matched
};
// Takes one crowding for each value.
Banded sort_into_bands(std::span<const double> values, std::span<const double> crowding);

// Two runs' means over the bands that both have enough processes in, with the same weights.
struct Match {
  double before = 0;
  double after = 0;
  Uncertainty uncertainty;  // of the difference
};
// Nothing, if they have too little in common.
std::optional<Match> match_bands(std::span<const Band> before, std::span<const Band> after);

// How far one run's processes lie from the other's, as a share of crowding: the earth mover's distance.
double distance_between(std::span<const Band> one, std::span<const Band> other);

}  // namespace tracegate
