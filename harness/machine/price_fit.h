#pragma once

// Fits prices to the times that a live machine took for work whose events a guest has counted.
//
// Two dozen cells cannot settle eighteen prices, and some events hardly occur. So each price stays near that
// of a starting profile unless the times say otherwise. Errors count as ratios, or the longest operations
// would decide everything.

#include <span>
#include <string>
#include <vector>

#include "model/machine_profile.h"

namespace tracegate {

// Per operation.
struct TimedCell {
  std::string name;
  std::string workload;  // cells that share it are left out together
  double instructions = 0;
  EventRates events;
  double ns = 0;
};

// Returns `start` with other prices.
MachineProfile fit_prices(std::span<const TimedCell> cells, MachineProfile start);

// For each cell, the time that a fit to the other workloads predicts.
struct Prediction {
  double by_events = 0;
  double by_instructions = 0;  // at one price, the median
};
std::vector<Prediction> predict_left_out(std::span<const TimedCell> cells, const MachineProfile& start);

// As shares of the measured times.
struct PredictionErrors {
  double median = 0;
  double ninth_decile = 0;  // nine in ten are no larger
};
PredictionErrors summarise_errors(std::vector<double> errors);

}  // namespace tracegate
