#pragma once

// Runs every cell, that is each tracer of each scenario on each kernel, and gathers a result.
//
// One cell's failure must not cost the others, so it becomes that cell's outcome. Instruction counts do not
// depend on the host's load, so their cells run in parallel, and run again with call stacks where a verdict
// needs explaining. Cells on the wall clock take turns until each is decided.

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "run/kernels.h"
#include "run/sampler.h"

namespace tracegate {

struct Matrix {
  std::vector<KernelChoice> kernels;
  std::vector<Scenario> scenarios;
  Strings carried;
  std::set<Clock> explained;  // the clocks on which every cell gets a profile
  bool footprint = false;     // of every tracer, and not only where it is gated
  WallSampling sampling;
  std::map<std::string, double> planted;  // see Cell::planted; by "SCENARIO/TRACER"
  std::set<std::string> left_out;         // to other shards; by "LABEL/SCENARIO"

  // As in a Result. Guests of another architecture get the usual profile of theirs.
  std::optional<MachineProfile> machine;
  bool is_machine_chosen = false;
  std::optional<double> rate;

  // The paths of cells where noise is known to hide the overhead. They are profiled at once, and not in a
  // second run.
  std::set<std::string> profiled;

  std::size_t cells_per_kernel() const;
};

// Called as a cell starts or takes a turn, with the number of cells that are done and of all. From any
// thread.
using CellProgress =
    std::function<void(const Cell& starting, std::size_t done, std::size_t total, bool has_figures)>;

// Measures every kernel, scenario and tracer, and lets `judge` judge them, as often as the wall clock needs
// to tell which cells are decided. Cells that fail on the instruction clock are then explained, and judged
// again. After Ctrl-C the result holds what was measured, and the other cells are in error.
Result run_matrix(const Matrix& matrix, const RunSettings& settings, const CellProgress& progress,
                  const std::function<void(Result&)>& judge);

// What run_matrix gives if Ctrl-C comes before the first cell. Not judged.
Result unmeasured_result(const Matrix& matrix);

// Keeps the control, and the tracers that have one of these names or types. An unknown one is an InputError.
void select_tracers(std::vector<Scenario>& scenarios, const Strings& wanted);

}  // namespace tracegate
