#pragma once

#include "base/files.h"
#include "model/messages.h"
#include "model/result.h"

namespace tracegate {

// The files that a tracer's settings name, as written.
Strings tracer_files(const TracerSpec& tracer);
// Those that it needs besides.
Strings more_tracer_files(const TracerSpec& tracer, const fs::path& folder);

// A cell that says what is to be measured, and has no figures yet.
Cell describe_cell(const std::string& label, const Scenario& scenario, const TracerSpec& tracer);

// Turns the agent's samples into the cell's events and metrics.
void record_reply(Cell& cell, Clock clock, const Reply& reply);

// From a run that measured nothing else.
void record_footprint(Cell& cell, Clock clock, const Reply& reply);

// Takes only what the QEMU plugin or the sampler gave, and the warnings from a second
// measurement of the cell.
void record_profile(Cell& cell, const Reply& reply);

}  // namespace tracegate
