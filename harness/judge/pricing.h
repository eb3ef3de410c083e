#pragma once

// From counted events to estimated cycles and time. Only counts are measured. Prices are applied to both
// sides each time that a result is judged, so another profile cannot raise an alarm.

#include "model/result.h"

namespace tracegate {

// Sets each cell's estimates by the result's profile, and its share of a CPU at the result's rate.
void price_cells(Result& result);

BaselineCell priced_by(const MachineProfile& machine, BaselineCell baseline);

// For a result that is not judged again: its estimates, and those of its baselines, at other prices.
void price_anew(Result& result, const MachineProfile& machine);

}  // namespace tracegate
