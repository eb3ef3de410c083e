#pragma once

#include "model/messages.h"
#include "model/result.h"

namespace tracegate {

// A cell that says what is to be measured, and has no figures yet.
Cell describe_cell(const std::string& label, const Scenario& scenario, const TracerSpec& tracer);

// Turns the agent's samples into the cell's events and metrics.
void record_reply(Cell& cell, Clock clock, const Reply& reply);

// From a run that measured nothing else.
void record_footprint(Cell& cell, Clock clock, const Reply& reply);

// From a second measurement of the cell, takes only the warnings and what the QEMU plugin or the profiler
// gave.
void record_profile(Cell& cell, const Reply& reply);

}  // namespace tracegate
