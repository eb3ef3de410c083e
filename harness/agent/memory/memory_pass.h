#pragma once

#include "agent/measured_process.h"

namespace tracegate {

// Sets Measurement::memory, or adds a warning. It traces the allocators, so it comes after the cost is known.
void count_memory(Bench& bench, MeasuredProcess& process);

}  // namespace tracegate
