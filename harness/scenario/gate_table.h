#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scenario/scenario.h"
#include "toml/field.h"

namespace tracegate {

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
