#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "model/history.h"

namespace tracegate {

// With fewer comparable results than this, no change point or drift can be found.
std::size_t fewest_results(Clock clock);

// Takes results in any order, and keeps a few bytes of each cell.
class HistoryBuilder {
 public:
  void add(const std::string& file, const Result& result);
  // With results and trends set.
  History finish() const;

 private:
  // What a cell was measured with. It seldom changes, so entries share it.
  struct Conditions {
    Environment environment;
    Setup setup;
    Contents contents;
  };
  struct Entry {
    std::size_t result;
    std::size_t conditions;
    double value;
    double control_cost;  // 0 for the control itself
    double threshold;
    Status status;
  };
  struct Series {
    Trend trend;
    std::vector<Conditions> conditions;
    std::vector<Entry> entries;
  };
  class Analysis;

  std::vector<StoredResult> results_;
  // By kernel, clock, scenario, whether it is traced, and tracer.
  std::map<std::tuple<std::string, Clock, std::string, bool, std::string>, Series> series_;
};

}  // namespace tracegate
