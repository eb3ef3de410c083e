#pragma once

#include <vector>

#include "model/trial.h"
#include "tracefs/ring_buffer.h"

namespace tracegate {

// Consumes the ring buffers: counts each event's records, and keeps the values of the first ones, and those
// that are sought.
std::vector<EventRecords> summarise_records(const Tracefs& tracefs, std::vector<SoughtValue> sought);

}  // namespace tracegate
