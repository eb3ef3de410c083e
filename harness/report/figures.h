#pragma once

#include <string>
#include <vector>

#include "model/result.h"
#include "report/style.h"

namespace tracegate {

// The main table of the reports that people read: scenarios and tracers down, kernels across.

struct ScenarioRows {
  std::string scenario;
  Strings tracers;
};

// Every scenario and tracer of any kernel, in the order of the cells.
std::vector<ScenarioRows> scenario_rows(const Result& result);

// One cell's entries. Those that do not apply are empty.
struct Figures {
  std::string cost;
  std::string overhead;
  std::string change;
  std::string verdict;
  Colour colour = Colour::plain;  // of the verdict
};

Figures figures_of(const Result& result, const Cell& cell);

// Whether the kernel needs a column for change.
bool has_changes(const Result& result, const KernelRun& kernel);

inline constexpr const char* change_legend =
    "Change: of cost for 'none'; for a tracer, of the overhead itself.";

// "instructions/op", "ns/op" or "emulated ns/op".
std::string cost_unit(const KernelRun& kernel);
// The metric's unit, with "emulated " before a time that is not that of real hardware.
std::string unit_on(const KernelRun& kernel, const Metric& figure);
// "instruction clock", or "wall clock" with a caution if it was emulated.
std::string clock_description(const KernelRun& kernel);

// To a tenth of an instruction or nanosecond, which is as fine as a cost is known.
std::string format_cost(double value);
// "+1.5%", "0.0%".
std::string format_change(double share);
std::string format_count(std::uint64_t count);
// "1 cell", "2 cells".
std::string count_of(std::size_t count, std::string_view noun);

}  // namespace tracegate
