#pragma once

#include <string>
#include <vector>

#include "model/machine_profile.h"

namespace tracegate {

// Times are in nanoseconds for one operation. The two estimates come of fits that left the cell's workload
// out.
struct CalibratedCell {
  std::string name;
  double measured = 0;
  double by_events = 0;
  double by_instructions = 0;
};

struct CalibrationReport {
  MachineProfile profile;
  std::vector<CalibratedCell> cells;
  double noise = 0;  // by how much a cell's passes differ from their median, at the median
  double median_error_of_instructions = 0;
  double ninth_decile_error_of_instructions = 0;
  Strings warnings;
};

}  // namespace tracegate
