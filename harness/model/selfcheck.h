#pragma once

#include <optional>
#include <vector>

#include "model/result.h"

namespace tracegate {

// How often a cell had each status.
struct StatusTally {
  unsigned pass = 0;
  unsigned fail = 0;
  unsigned inconclusive = 0;

  unsigned total() const { return pass + fail + inconclusive; }
};

struct PlantedTally {
  double slowdown = 0;
  StatusTally cells;
};

// How the wall clock's gate did on one machine, where the right answers were known.
struct Selfcheck {
  Strings cells;  // "SCENARIO/TRACER"
  unsigned runs = 0;
  unsigned false_alarms = 0;          // runs that failed though nothing had changed
  double false_alarm_rate_bound = 1;  // with 95% confidence
  StatusTally unchanged;
  std::vector<PlantedTally> planted;  // largest first
  std::optional<double> smallest_detected;
  std::vector<Disturbance> warnings;
};

}  // namespace tracegate
