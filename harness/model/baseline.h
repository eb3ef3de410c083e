#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/cell.h"

namespace tracegate {

// Cells are replaced one at a time, so each keeps its own environment.
struct BaselineCell {
  std::string tracer;
  Environment environment;
  Setup setup;
  Contents contents;
  std::uint64_t operations = 0;
  Events events;
  Metrics metrics;
  Profile profile;
  std::optional<Speed> speed;
  Strings boot_reports;
  std::vector<CellProgram> programs;
  std::optional<CpuEvents> cpu_events;
  std::vector<SharedLine> shared_lines;
  std::optional<MemoryUse> memory;
};

// The stored figures of one scenario on one kernel and clock.
struct Baseline {
  std::string label;
  Clock clock = Clock::wall;
  std::string scenario;
  std::vector<BaselineCell> cells;

  bool is_of(const KernelRun& kernel) const { return label == kernel.label && clock == kernel.clock; }
};

// By Environment::config_hash.
using KernelConfigs = std::map<std::string, KernelConfig>;

// What a result is judged against.
struct References {
  std::vector<Baseline> baselines;
  std::string description;    // becomes Result::judged_against
  bool expected = false;      // the verdict is incomplete if no baseline applies to one of the kernels
  KernelConfigs configs;      // those of the baselines that are known
  bool are_replaced = false;  // by this run, which shows how it differs from them and is not gated
  std::string missed;         // why the verdict is incomplete: baselines that lie where the run did not look
  std::vector<Cell> unfit;    // cells of another kernel or result that should have been baselines
};

}  // namespace tracegate
