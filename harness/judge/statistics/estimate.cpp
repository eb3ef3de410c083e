#include "judge/statistics/estimate.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "judge/statistics/bands.h"
#include "judge/statistics/statistics.h"

namespace tracegate {
namespace {

// Trimmed at each end. Whole processes are trimmed, never parts of one, so a tracer's bursts still count.
constexpr double trimmed_share = 0.1;
constexpr unsigned refits = 5;
// Consecutive processes in one group: as many as a cell has when it is first judged.
constexpr std::size_t stretch_length = 16;
constexpr std::size_t least_stretches = 8;
// Of the standard deviation between processes, where a run was too short to show its spread.
constexpr double assumed_spread = 0.25;
constexpr double significant_spread = 0.001;

double typical(std::span<const double> values) {
  return trimmed_mean(values, trimmed_share).value;
}

// Least squares on winsorized residuals, so that one stalled process cannot turn the line.
Slope robust_slope(std::span<const double> x, std::span<const double> y, double start) {
  Slope slope{start};
  std::vector<double> residuals(x.size());
  for (unsigned pass = 0; pass < refits && std::isfinite(slope.error); ++pass) {
    for (std::size_t i = 0; i < x.size(); ++i) residuals[i] = y[i] - slope.value * x[i];
    const Slope rest = least_squares_slope(x, winsorized(residuals, trimmed_share));
    slope = {slope.value + rest.value, rest.error / (1 - 2 * trimmed_share)};
  }
  return slope;
}

// Each counts by the inverse of its variance.
Slope weighted_mean(const Slope& prior, const Slope& seen) {
  if (!std::isfinite(seen.error) || prior.error == 0) return prior;
  const double weight = std::pow(prior.error / std::hypot(prior.error, seen.error), 2);
  return {std::lerp(prior.value, seen.value, weight), seen.error * std::sqrt(weight)};
}

double spread_of(std::span<const double> tamed) {
  return spread_between_groups(tamed, stretch_length) / (1 - 2 * trimmed_share);
}

Estimate estimate_along_line(const Levelled& levelled) {
  const std::vector<double>& values = levelled.values;
  const TrimmedMean mean = trimmed_mean(values, trimmed_share);
  Estimate estimate{.value = mean.value,
                    .error = std::hypot(mean.error, levelled.error),
                    .degrees = std::max(1.0, mean.degrees - 1),  // one for the slope
                    .spread = assumed_spread * mean.error * std::sqrt(static_cast<double>(values.size())),
                    .clock_share = levelled.clock_share,
                    .clock_share_error = levelled.clock_share_error,
                    .slope = levelled.slope,
                    .slope_error = levelled.slope_error};
  const std::size_t stretches = values.size() / stretch_length;
  if (stretches < least_stretches) return estimate;
  const std::vector<double> tamed = winsorized(values, trimmed_share);
  // Pairing cancels drift that affects both sides. With so few groups, a spread that is not statistically
  // significant is mostly noise, and using it would make the gate insensitive.
  if (levelled.unpaired_spread && chance_of_spread(tamed, stretch_length) > significant_spread) {
    estimate.spread = *levelled.unpaired_spread;
    return estimate;
  }
  estimate.stretches = static_cast<unsigned>(stretches);
  estimate.spread = spread_of(tamed);
  estimate.error = std::hypot(estimate.error, estimate.spread / std::sqrt(static_cast<double>(stretches)));
  return estimate;
}

void add_bands(Estimate& estimate, const Levelled& levelled) {
  std::vector<double> values = levelled.values;
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] += levelled.slope * (levelled.contention.at(i) - levelled.to_contention);
  const Banded banded = sort_into_bands(values, levelled.contention);
  estimate.bands = banded.bands;
  estimate.band_spread = estimate.spread;
  if (estimate.stretches > 0 && banded.residuals.size() >= least_stretches * stretch_length)
    estimate.band_spread = spread_of(winsorized(banded.residuals, trimmed_share));
}

}  // namespace

Sensitivity Sensitivity::diluted(double share) const {
  share = std::clamp(share, 0.0, 1.0);
  return {clock_share * share, clock_share_error, elasticity * share, elasticity_error,
          least_elasticity_error};
}

Speed mean_speed(std::span<const Speed> speeds) {
  Speed mean;
  for (const Speed& speed : speeds) {
    mean.step_ns += speed.step_ns / static_cast<double>(speeds.size());
    mean.contention += speed.contention / static_cast<double>(speeds.size());
  }
  return mean;
}

Levelled level(std::span<const double> values, std::span<const Speed> speeds, const Speed& to,
               const Sensitivity& sensitivity) {
  if (values.size() != speeds.size()) throw Error("a sample lacks the machine's speed");
  Levelled levelled{.clock_share = sensitivity.clock_share,
                    .clock_share_error = sensitivity.clock_share_error,
                    .to_contention = to.contention};
  std::vector<double> contention;
  for (std::size_t i = 0; i < values.size(); ++i) {
    levelled.values.push_back(values[i] /
                              std::lerp(1, speeds[i].step_ns / to.step_ns, sensitivity.clock_share));
    levelled.contention.push_back(speeds[i].contention);
    contention.push_back(speeds[i].contention - to.contention);
  }
  const double unit = std::abs(typical(levelled.values)) / to.contention;
  const Slope prior{sensitivity.elasticity * unit, sensitivity.elasticity_error * unit};
  const Slope slope = weighted_mean(prior, robust_slope(contention, levelled.values, prior.value));
  for (std::size_t i = 0; i < values.size(); ++i) levelled.values[i] -= slope.value * contention[i];
  levelled.slope = slope.value;
  levelled.slope_error = std::max(slope.error, sensitivity.least_elasticity_error * unit);
  levelled.error = slope.error * std::abs(mean_of(contention));
  return levelled;
}

Levelled difference_of(const Levelled& traced, const Levelled& control) {
  Levelled difference{traced.values,
                      std::hypot(traced.error, control.error),
                      traced.clock_share,
                      traced.clock_share_error,
                      traced.slope - control.slope,
                      std::hypot(traced.slope_error, control.slope_error)};
  difference.contention = traced.contention;
  difference.to_contention = traced.to_contention;
  for (std::size_t i = 0; i < difference.values.size(); ++i) difference.values[i] -= control.values.at(i);
  // What is left drifts as the whole does.
  const Estimate whole = estimate_of(traced);
  difference.unpaired_spread =
      whole.value > 0 ? whole.spread * std::abs(typical(difference.values)) / whole.value : 0;
  return difference;
}

Levelled ratio_of(const Levelled& traced, const Levelled& control) {
  const double whole = typical(control.values);
  const double ratio = typical(traced.values) / whole;
  Levelled ratios{.values = traced.values,
                  .error = std::hypot(traced.error, ratio * control.error) / whole,
                  .slope = (traced.slope - ratio * control.slope) / whole,
                  .slope_error = std::hypot(traced.slope_error, ratio * control.slope_error) / whole};
  // To first order, which a control near zero cannot blow up.
  for (std::size_t i = 0; i < ratios.values.size(); ++i) {
    ratios.values[i] = ratio + (traced.values[i] - ratio * control.values.at(i)) / whole;
  }
  return ratios;
}

Estimate estimate_of(const Levelled& levelled) {
  Estimate estimate = estimate_along_line(levelled);
  if (levelled.clock_share > 0) add_bands(estimate, levelled);
  return estimate;
}

}  // namespace tracegate
