#include "judge/statistics/bands.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace tracegate {
namespace {

// Stored band indexes depend on this. At twice the width, one band could span a jump in cost.
constexpr double band_width = 0.01;
constexpr double trimmed_in_band = 0.2;
constexpr unsigned least_in_band = 4;
// The weight of 8 processes on each side.
constexpr double least_matched_weight = 4;

int band_of(double contention) {
  return static_cast<int>(std::floor(std::log(std::clamp(contention, 1e-9, 1e9)) / band_width));
}

double excess_in(const Band& band, std::span<const Band> run) {
  const auto quietest =
      std::ranges::find_if(run, [](const Band& one) { return one.processes >= least_in_band; });
  if (quietest == run.end() || band.value <= 0) return 0;
  return std::clamp(1 - quietest->value / band.value, 0.0, 1.0);
}

}  // namespace

Banded sort_into_bands(std::span<const double> values, std::span<const double> contention) {
  std::map<int, std::vector<double>> members;
  for (std::size_t i = 0; i < values.size(); ++i) members[band_of(contention[i])].push_back(values[i]);
  Banded banded;
  for (const auto& [index, own] : members) {
    const TrimmedMean mean = trimmed_mean(own, trimmed_in_band);
    banded.bands.push_back({index, static_cast<unsigned>(own.size()), mean.value, mean.error});
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Band& band = *std::ranges::find(banded.bands, band_of(contention[i]), &Band::index);
    if (band.processes >= least_in_band) banded.residuals.push_back(values[i] - band.value);
  }
  return banded;
}

std::vector<Match> match_bands(std::span<const Band> before, std::span<const Band> after) {
  std::vector<Match> matches;
  Match sum;
  double weights = 0;
  for (const Band& old : before) {
    const auto now = std::ranges::find(after, old.index, &Band::index);
    if (now == after.end() || std::min(old.processes, now->processes) < least_in_band) continue;
    // Cochran's weights. Inverse variances would favour a small band that happens to look tight.
    const double weight = 1 / (1.0 / old.processes + 1.0 / now->processes);
    const auto term = [&](const Band& band) {
      return Uncertainty{weight * band.error,
                         band.processes - 2 * std::floor(trimmed_in_band * band.processes) - 1};
    };
    sum = {sum.before + weight * old.value, sum.after + weight * now->value,
           sum_of({sum.uncertainty, term(old), term(*now)}),
           sum.excess + weight * std::max(excess_in(old, before), excess_in(*now, after))};
    weights += weight;
    if (weights < least_matched_weight) continue;
    matches.push_back({sum.before / weights,
                       sum.after / weights,
                       {sum.uncertainty.error / weights, sum.uncertainty.degrees},
                       sum.excess / weights});
  }
  return matches;
}

double excess_of(std::span<const Band> bands) {
  double sum = 0;
  double processes = 0;
  for (const Band& band : bands) {
    sum += band.processes * excess_in(band, bands);
    processes += band.processes;
  }
  return processes > 0 ? sum / processes : 0;
}

double distance_between(std::span<const Band> one, std::span<const Band> other) {
  std::map<int, double> surplus;
  for (const auto& [bands, sign] : {std::pair{one, 1.0}, {other, -1.0}}) {
    double processes = 0;
    for (const Band& band : bands) processes += band.processes;
    if (processes == 0) return 0;
    for (const Band& band : bands) surplus[band.index] += sign * band.processes / processes;
  }
  double distance = 0;
  double carried = 0;
  double last = 0;
  for (const auto& [index, share] : surplus) {
    distance += std::abs(carried) * (index - last) * band_width;
    carried += share;
    last = index;
  }
  return distance;
}

}  // namespace tracegate
