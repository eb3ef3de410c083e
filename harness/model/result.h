#pragma once

// Plain data that the other folders pass around, and its JSON.
//
// What users have stored must open in every later release. So each type has one list of members for reading
// and writing, each document has a version, and an older one is migrated as it is read. A stored file may be
// damaged or come from elsewhere, so it is checked before anything divides by its numbers or makes paths of
// its names.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/baseline.h"
#include "model/cell.h"
#include "model/machine_profile.h"
#include "model/trend.h"

namespace tracegate {

// What one part of a run keeps, so that the parts can be checked against each other and judged as one.
struct Shard {
  unsigned index = 0;  // from 1
  unsigned count = 0;
  std::string plan;            // a hash of all that the parts must agree on
  std::size_t wall_cells = 0;  // of the whole run, among which the chance of a false alarm is shared out
  std::size_t cells = 0;       // its own
  References references;       // its scenarios' baselines; shard 1 also has those that no shard runs
};

struct Result {
  std::string title;  // of the page; may be empty
  std::string tool_version;
  std::string created;  // UTC, as 2026-01-31T12:00:00Z
  Strings command;
  std::vector<KernelRun> kernels;
  std::vector<Cell> cells;  // by kernel, then scenario, with each control before its tracers
  std::optional<Shard> shard;
  std::optional<MachineProfile> machine;       // prices the events of kernels on the instruction clock
  std::vector<MachineProfile> other_machines;  // the same, for each further architecture among them
  std::optional<double> rate;                  // operations a second, for Cell::cpu_share

  // Set by judging.
  Verdict verdict = Verdict::incomplete;
  bool strict = false;
  std::string judged_against;    // such as "baselines in ./baselines"; empty if only counts and budgets were
  std::string replaces;          // likewise, of a run that saves over baselines
  std::string judged_on;         // the profile behind the verdict, if the estimates were priced anew since
  std::string reason;            // why the verdict is not a pass, where no cell shows it
  Strings notes;                 // what differs from the baseline, and baseline cells that were not run
  std::vector<TrendStep> steps;  // among many kernels

  // Throws if there is no such kernel.
  const KernelRun& kernel(std::string_view label) const;
  // Null if there is none for its architecture.
  const MachineProfile* machine_of(const KernelRun& kernel) const;
  const Cell* find_cell(std::string_view label, std::string_view scenario, std::string_view tracer) const;
  // Whether this judged cell makes the verdict `fail`.
  bool fails_gate(const Cell& cell) const;
};

}  // namespace tracegate
