#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/result.h"
#include "report/numbers.h"
#include "report/style.h"
#include "report/table.h"

namespace tracegate {

// The main table of the reports that people read: scenarios and tracers down, kernels across.

struct ScenarioRows {
  std::string scenario;
  Strings tracers;
};

// Every scenario and tracer of any kernel, in the order of the cells.
std::vector<ScenarioRows> scenario_rows(const Result& result);

// Several scenarios, and no tracer.
bool is_untraced_suite(const Result& result);

// One cell's entries. Those that do not apply are empty.
struct Figures {
  std::string cost;
  std::string overhead;
  std::string change;
  std::string cycles;  // these three are the same for the estimates
  std::string cycles_overhead;
  std::string cycles_change;
  std::string verdict;
  Colour colour = Colour::plain;  // of the verdict
};

Figures figures_of(const Result& result, const Cell& cell);

// Cost, overhead and change, the same in estimated cycles, and the verdict.
Table cost_table(const Result& result, std::span<const KernelRun> kernels);
// The same for one kernel, with what each tracer counted.
Table cost_table_with_counts(const Result& result, const KernelRun& kernel);

bool needs_change_legend(const Result& result);
inline constexpr const char* change_legend =
    "Change: of cost for 'none'; for a tracer, of the overhead itself.";

}  // namespace tracegate
