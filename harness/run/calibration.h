#pragma once

// Times a fixed set of cells on a live machine, counts their events on its kernel in a guest, and fits
// prices.

#include "machine/price_fit.h"
#include "model/calibration_report.h"
#include "run/selfcheck.h"

namespace tracegate {

// They attach only to their own programs, and those that need a privilege may be missing.
std::vector<Scenario> calibration_scenarios();

struct TimedCells {
  std::vector<TimedCell> cells;  // that both sides have measured
  Strings left_out;              // the others, each with the reason
  Environment live;
  std::string guest_release;
  double ghz = 0;
  double noise = 0;  // see CalibrationReport
  std::vector<Disturbance> disturbances;
};

// The matrix has two kernels: the live one, and then the guest.
TimedCells time_and_count(const Matrix& matrix, const MeasureMatrix& measure, const Notify& stage);

// Throws an Error that says why, if the machine was too noisy or no prices explain its times.
CalibrationReport calibrate(const TimedCells& timed, const MachineProfile& start);

}  // namespace tracegate
