#pragma once

// How sure a verdict on the instruction clock must be. Most figures repeat to an instruction, but ticks,
// allocators and the turns of several CPUs move some, and those are judged with the spread of their rounds.

#include <span>

#include "judge/statistics/confidence.h"
#include "model/cell.h"

namespace tracegate {

// Nothing for a single round.
std::optional<Noise> noise_of(std::span<const double> rounds);

Uncertainty uncertainty_of(const Metric& figure);

// The standard deviation of a cell's `figure` between guests that its own rounds do not show: they all share
// one placement of memory, and one order of the CPUs' turns.
double between_guests(const Setup& setup, double figure);

// `doubt` is a further standard error that is assumed and not measured. It can keep a check from failing, and
// never from passing. `leeway` is how far the limit lies from an unchanged figure.
Margins counted_margins(const Uncertainty& measured, double doubt, double leeway);

// How far a difference of two costs may lie from the truth. Up to `finest_reach` instructions is as good as
// exact.
double reach_of_noise(const Setup& setup, double cost, const Metric& difference);
inline constexpr double finest_reach = 2;

// Whether that noise would hide a 10% growth of the cell's overhead.
bool hides_overhead(const Setup& setup, const Metrics& metrics);

}  // namespace tracegate
