#pragma once

// What is concluded from a cell's figures. None of it is needed to judge the cell again.

#include <map>
#include <optional>
#include <string>

#include "model/cpu_events.h"
#include "model/profile.h"

namespace tracegate {

enum class Status { pass, fail, inconclusive, fresh /* "new" */, unsupported, error };
enum class Verdict { pass, fail, incomplete };

// One metric beside its baseline. Shares are of the baseline's value, or for latency_overhead of its
// latency_p50, and are unset where that is zero.
struct MetricChange {
  std::optional<double> baseline;
  // What `change` is measured from, if that is not `baseline` itself: the baseline adjusted to the machine's
  // current speed, or to the built-in's current number of user-space instructions.
  std::optional<double> expected;
  std::optional<double> change;
  // Of a gated metric: its limit, the interval of its change, and the least change that would have failed.
  std::optional<double> tolerance;
  std::optional<double> change_low;
  std::optional<double> change_high;
  std::optional<double> detectable;
};
using MetricChanges = std::map<std::string, MetricChange>;

struct Judgement {
  Status status = Status::error;
  std::string reason;
  bool improved = false;
  bool differs = false;    // from the baseline that it replaces; the reason says how
  bool undecided = false;  // inconclusive in a way that more samples may settle; not stored
  bool compared = false;   // a baseline applied; not stored
  MetricChanges changes;
  Explanation explanation;                    // every function of the profile, against the baseline's
  Explanation overhead_explanation;           // those that a tracer changes, against the control's profile
  std::optional<Cause> cause;                 // of a change against the baseline
  Costs reference_stacks;                     // the baseline's, if it is another result or kernel
  std::optional<CpuEvents> reference_events;  // the baseline's totals, so that it can be priced anew too

  // Empty if the metric was not compared.
  MetricChange of(const std::string& metric) const {
    return changes.contains(metric) ? changes.at(metric) : MetricChange();
  }
};

}  // namespace tracegate
