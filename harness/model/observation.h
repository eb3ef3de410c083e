#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tracegate {

// Durations in nanoseconds, in buckets that also keep their sum.
struct Histogram {
  struct Bucket {
    std::uint64_t low = 0;   // inclusive
    std::uint64_t high = 0;  // inclusive
    std::uint64_t count = 0;
    std::uint64_t sum = 0;

    double mean() const { return static_cast<double>(sum) / static_cast<double>(count); }
  };
  std::vector<Bucket> buckets;  // ascending, and none is empty

  // Into buckets that are at most 1/64 as wide as their values.
  void record(std::uint64_t nanoseconds);
  void add(const Bucket& bucket);
  void add(const Histogram& other);
  // What was added since this histogram equalled `earlier`.
  Histogram since(const Histogram& earlier) const;

  std::uint64_t count() const;
  // The bucket in which the given share of all values is reached. The histogram must not be empty.
  const Bucket& percentile(double share) const;
};

enum class CounterState { counted, multiplexed, not_counted, not_supported };

struct Counter {
  std::string name;
  CounterState state = CounterState::counted;
  double count = 0;          // scaled up if multiplexed; meaningless unless has_count()
  double running_share = 1;  // of the time for which it was enabled

  bool has_count() const { return state == CounterState::counted || state == CounterState::multiplexed; }
};

// A further metric that a tracer or a workload reports.
struct Gauge {
  // How the values of several measured intervals are combined.
  enum class Kind {
    per_operation,  // their sum over the operations; the harness's own part is discounted
    maximum,
    mean,
  };
  Kind kind = Kind::per_operation;
  std::string unit;  // "ns" becomes "virtual-ns" on the instruction clock
  std::vector<double> values;
  bool higher_is_better = false;
};

// The events of one tracer in a stack.
struct LayerCount {
  std::uint64_t seen = 0;
  std::uint64_t lost = 0;
  bool is_of_peak = false;  // see Observation::peak
  bool lost_is_estimate = false;
  std::uint64_t skipped = 0;
  bool lost_is_unknown = false;
  bool follows_time = false;
};

// What a tracer saw over some stretch of the workload.
struct Observation {
  std::uint64_t seen = 0;
  std::uint64_t lost = 0;
  bool lost_is_estimate = false;
  std::vector<Counter> counters;
  Histogram latency;                           // of the functions that the scenario names
  std::map<std::string, Histogram> functions;  // of each function traced
  std::map<std::string, Gauge> gauges;         // by the metric's name
  std::string trace;                           // text to keep with the report; a later one replaces it
  std::map<std::string, double> samples;       // a profiler's, by folded stack
  std::vector<LayerCount> layers;
  // Set if `seen` and `trace` are of one worst case. Such events do not grow with the work, so the harness's
  // own are not discounted, and the trace behind the highest peak is the one that is kept.
  std::optional<double> peak;
  // Runs of a BPF program that the kernel skipped before our filter, and that may be any process's.
  std::uint64_t skipped = 0;
  bool lost_is_unknown = false;  // the kernel does not count one kind of loss
  bool follows_time = false;     // `seen` is of timer samples or the like, and not of what the workload does

  LayerCount count() const {
    return {seen, lost, peak.has_value(), lost_is_estimate, skipped, lost_is_unknown, follows_time};
  }
  void add(const Observation& other);
  // Takes away the counts of `idle`, a stretch in which only the harness ran.
  void discount(const Observation& idle);
};

}  // namespace tracegate
