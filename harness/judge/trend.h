#pragma once

// How costs move across many kernels.
//
// No kernel is a baseline here, so nothing passes or fails. Each is compared with the one that was given
// before it, among those whose figures compare at all.

#include <vector>

#include "model/result.h"

namespace tracegate {

// Kernels of one architecture and unit of cost, in their order.
using KernelSeries = std::vector<const KernelRun*>;

// Empty unless the result has many kernels.
std::vector<KernelSeries> series_of(const Result& result);

// A tracer's overhead, or a control's cost. Null if there is none that can be trusted.
const Metric* trend_figure(const Cell* cell);

// Whether it only repeats, on several CPUs, tracers that another scenario has on one. It is then there for
// its shared lines.
bool repeats_on_several_cpus(const Result& result, const std::string& scenario);

// Sets Result::steps and each KernelRun::changes.
void find_steps(Result& result);

// Without what only explains single cells: profiles, samples, configs and minor metrics.
Result abridged(Result result);

}  // namespace tracegate
