#pragma once

#include <span>
#include <string>

#include "model/observation.h"
#include "tracer/perf/perf_event.h"

namespace tracegate {

// One event's count between two sets of readings, each with one entry for every CPU or process counted.
// Where the event had to share the PMU, the count is scaled to the whole time and flagged.
Counter counter_between(const std::string& name, std::span<const PerfReading> before,
                        std::span<const PerfReading> after);

// A process's event is enabled on every kind of core at once, and runs on the one that the process is on.
PerfReading over_all_kinds_of_core(std::span<const PerfReading> kinds);

}  // namespace tracegate
