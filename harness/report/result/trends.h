#pragma once

// The view of a run with many kernels: one narrow column for each, and the steps between them.

#include <span>
#include <vector>

#include "judge/trend.h"
#include "report/table.h"

namespace tracegate {

struct TrendMetric {
  const char* title;
  const char* legend;
  // Null if the cell has none.
  const Metric* (*figure)(const Cell& cell);
  bool marks_steps = false;
};

// Those that any cell of the result has.
std::vector<TrendMetric> trend_metrics(const Result& result);

// Scenarios and tracers down, and the kernels across. `after_series` may add an entry to each row for each
// series, from the figures of its kernels.
using TrendSketch = Table::Entry (*)(std::span<const Metric* const> figures);
Table trend_table(const Result& result, const TrendMetric& metric, std::span<const KernelSeries> all,
                  TrendSketch sketch = nullptr);

// "x86-64, in instructions/op"
std::string describe_series(const KernelSeries& series);
// Less the words that all of them start or end with.
Strings short_labels(const KernelSeries& series);

// The steps up to one kernel. No text here has been made printable or escaped yet.
struct StepsToKernel {
  std::string title;    // "debian-6.1 to debian-6.12"
  std::string changes;  // of the config, that bear on all code
  std::vector<const TrendStep*> steps;
};
std::vector<StepsToKernel> steps_by_kernel(const Result& result);
Table step_table(const StepsToKernel& steps);
// The same in lines, for where a table would be too wide.
std::string describe_steps(const StepsToKernel& steps);

inline constexpr const char* steps_legend =
    "A step is a change of over 10%. Its functions are counted. Its options changed too, and are named like "
    "one\n"
    "of those functions: a lead, and no proof.";

// For the parts of a report that have room for only a few kernels: the last of each series.
Result newest_of_each_series(const Result& result);

}  // namespace tracegate
