#pragma once

#include <string>
#include <vector>

#include "model/result.h"

namespace tracegate {

// One thing that was seen in a cell, such as {"page-faults", "1/op"}.
struct Reading {
  std::string name;
  std::string value;
};

// The events, counters, latencies, further metrics and most called functions of a measured cell.
std::vector<Reading> readings_of(const Cell& cell, const KernelRun& kernel);
// The same without latencies and functions.
std::vector<Reading> brief_readings_of(const Cell& cell, const KernelRun& kernel);

// "9,000 of 10,000, 1,000 lost"; without an expected count, "9,000, 1,000 lost".
std::string describe_events(const Events& events);

}  // namespace tracegate
