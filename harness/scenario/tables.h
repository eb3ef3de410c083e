#pragma once

// The readers of a scenario's tables, for use within this folder.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scenario/scenario.h"
#include "toml/field.h"

namespace tracegate {

// One of the workloads that a [workload] stands for.
struct WorkloadVariant {
  std::string suffix;  // of its scenario's name, as in ",size=4KiB,threads=2"
  Workload workload;
};
using WorkloadVariants = std::vector<WorkloadVariant>;

// Sets each of `parameters` that the table has. A list multiplies the variants.
WorkloadVariants expand_parameters(WorkloadVariants variants, const Field& table,
                                   std::span<const Parameter> parameters);

// One for each benchmark of the workload's program, which is run here to list them.
WorkloadVariants expand_benchmarks(const Workload& workload, const Field& table, const fs::path& folder);

// Reads [workload]. Its paths start at `folder`.
Surroundings read_surroundings(const Field& workload);
WorkloadVariants read_workload(const Field& table, const fs::path& folder, const Vocabulary& vocabulary);

// The names of the further metrics that it reports, even if it is at fault in other ways.
Strings workload_metrics(const Field& table);

// Reads one [[tracer]], with its own gate only. Its paths start at `folder`, and its name must differ from
// those of the `earlier` tracers.
TracerSpec read_tracer(const Field& table, const fs::path& folder, const std::vector<TracerSpec>& earlier,
                       const Vocabulary& vocabulary);

// A `gate` table, the scenario's or a tracer's. One that was not written is empty.
class GateTable {
 public:
  GateTable() = default;
  GateTable(const Field& table, const Vocabulary& vocabulary);

  // Refuses a metric that none of `cells` can report: it would never be judged.
  void check_metrics(const std::vector<TracerSpec>& cells, const Vocabulary& vocabulary) const;
  // Fills in what the cell's gate leaves open, with only the metrics that the cell can report.
  void apply_to(TracerSpec& cell, const Vocabulary& vocabulary) const;

 private:
  struct Entry {
    double tolerance;
    Field field;
  };

  void read_metrics(const Field& table);

  std::optional<double> tolerance_;
  std::map<std::string, Entry> metrics_;
};

}  // namespace tracegate
