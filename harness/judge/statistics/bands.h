#pragma once

// Comparing two runs like with like. Cost does not follow contention along a line: on some CPUs it jumps as
// soon as the core's other thread works at all. So a line that one run has fitted misleads at another's
// speed.

#include <span>
#include <vector>

#include "judge/statistics/statistics.h"
#include "model/wall.h"

namespace tracegate {

struct Banded {
  std::vector<Band> bands;        // in rising order
  std::vector<double> residuals;  // from their band's value, in order of time, of bands that can be matched
};
// Takes one contention for each value.
Banded sort_into_bands(std::span<const double> values, std::span<const double> contention);

// Two runs' means over bands that both have enough processes in, with the same weights.
struct Match {
  double before = 0;
  double after = 0;
  Uncertainty uncertainty;  // of the difference
  double excess = 0;        // the share of those means that is due to contention
};
// The first rests on as few of the quietest bands as will do, and each of the others on one more.
std::vector<Match> match_bands(std::span<const Band> before, std::span<const Band> after);

// The share of a run's mean that its quietest processes do not show.
double excess_of(std::span<const Band> bands);

// How far one run's processes lie from the other's, as a share of contention: the earth mover's distance.
double distance_between(std::span<const Band> one, std::span<const Band> other);

}  // namespace tracegate
