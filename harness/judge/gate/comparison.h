#pragma once

#include "judge/gate/gates.h"
#include "judge/statistics/confidence.h"

namespace tracegate {

// Files keep nine digits. Without this slack a figure at its limit could fail only once it was read back.
inline constexpr double stored_precision = 1e-8;

// Whether `figure` stays at or below `limit`.
Status hold_to_limit(double figure, const Margins& margins, double limit);

// "85 instructions", "0.5 events/op".
std::string amount(double value, std::string_view unit);

// On the wall clock, for one of a cell's checks.
Margins margins_in(const Cell& cell, const Uncertainty& uncertainty, double leeway,
                   const GateContext& context);

// How far a metric may move.
struct Limit {
  double amount = 0;
  double scale = 0;        // what shares are of; 0 if they would say nothing
  std::string allowed;     // as it is told: "1%"
  std::string scale_name;  // " of cost"; empty for the metric's own baseline
  bool is_two_sided = false;
  bool is_of_difference = false;  // a share of an overhead, and not of the whole that it is part of
};

// One metric of a cell beside the baseline's.
class Comparison {
 public:
  Comparison(const Cell& cell, const BaselineCell& baseline, const std::string& name,
             const GateContext& context);

  // The baseline's value, under today's circumstances.
  double before() const { return expectation_.value; }
  // The same, unless it is the stored value.
  std::optional<double> expected() const;
  double growth() const;
  // The size of the baseline's value, or for a difference of what it is part of: `cost`, or `latency_p50`.
  double whole() const { return expectation_.scale; }

  // Sets the tolerance and the interval in `judged`.
  GateFinding check(MetricChange& judged, const Limit& given) const;

 private:
  struct Expectation {
    double value = 0;
    double scale = 0;
    Uncertainty of_growth;
    Uncertainty of_difference;  // the same, if the machine's drift spares what two paired processes share
  };

  Margins margins(const Limit& limit) const;
  Margins margins_of_rounds(double limit) const;
  Expectation expect() const;
  Expectation along_line() const;
  std::optional<Expectation> like_with_like(const Match& own, const Match& whole) const;
  Uncertainty unless_interleaved(const Uncertainty& drift) const;
  Forecast forecast_of(const Metric& before) const;
  std::vector<Match> matches_of(const Metric& before, const Metric& now) const;

  const Cell& cell_;
  const BaselineCell& baseline_;
  const GateContext& context_;
  const Metric& now_;
  const Metric& before_;
  std::string name_;
  std::string whole_;
  bool is_estimated_;
  Expectation expectation_;
};

// The metrics of a built-in that hold the instructions of our own program and its libc.
bool holds_own_program(const std::string& name);

}  // namespace tracegate
