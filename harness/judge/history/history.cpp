#include "judge/history/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/median.h"
#include "judge/baseline/baseline_cell.h"
#include "judge/baseline/differences.h"
#include "judge/gate/gates.h"
#include "judge/history/change_points.h"

namespace tracegate {
namespace {

// On the wall clock, noise can move a change point by this many results.
constexpr std::size_t wall_clock_slack = 2;

// On the wall clock it is capped at the default: a wider tolerance is meant for the noise of a single run,
// which a series averages out.
double threshold_of(const Cell& cell, const std::string& metric, Clock clock) {
  const Gate& gate = cell.rules.gate;
  const double usual = default_tolerance(clock);
  double tolerance = gate.metrics.contains(metric) ? gate.metrics.at(metric) : gate.tolerance.value_or(usual);
  // A series is of costs, and this tolerance is a share of the overhead.
  const double cost = cell.metrics.at(metric::cost).value;
  if (metric == metric::overhead && gate.metrics.contains(metric) && cost > 0)
    tolerance = std::max(tolerance * cell.metrics.at(metric).value / cost, usual / 10);
  return clock == Clock::wall ? std::min(tolerance, usual) : tolerance;
}

}  // namespace

std::size_t fewest_results(Clock clock) {
  return clock == Clock::instructions ? 2 : 2 * shortest_noisy_piece;
}

// Turns one series' entries, oldest first, into its trend.
class HistoryBuilder::Analysis {
 public:
  Analysis(const Series& series, std::vector<Entry> entries)
      : conditions_(series.conditions), entries_(std::move(entries)), trend_(series.trend) {
    for (const Entry& entry : entries_)
      trend_.points.push_back({entry.result, entry.value, entry.value, entry.status});
    std::size_t begin = 0;
    for (std::size_t end = 1; end <= entries_.size(); ++end) {
      if (end < entries_.size()) {
        Strings differences = what_breaks(end);
        if (differences.empty()) continue;
        trend_.breaks.push_back({end, std::move(differences)});
      }
      analyse(std::exchange(begin, end), end);
    }
  }

  const Trend& trend() const { return trend_; }

 private:
  const Conditions& conditions_at(std::size_t point) const { return conditions_[entries_[point].conditions]; }

  // Whatever would make a baseline stale.
  Strings what_breaks(std::size_t point) const {
    if (entries_[point].conditions == entries_[point - 1].conditions) return {};
    const Conditions& now = conditions_at(point);
    const Conditions& before = conditions_at(point - 1);
    Strings phrases = setup_differences(now.setup, before.setup);
    std::ranges::move(method_differences(now.environment, before.environment), std::back_inserter(phrases));
    return phrases;
  }

  Strings what_differs(std::size_t from, std::size_t to) const {
    const Conditions& now = conditions_at(to);
    const Conditions& before = conditions_at(from);
    Strings phrases = environment_differences(now.environment, before.environment);
    const std::string& config = now.environment.config_hash;
    const std::string& old_config = before.environment.config_hash;
    if (config != old_config && !config.empty() && !old_config.empty())
      phrases.push_back(fmt::format("config hash is {}, was {}", config, old_config));
    std::ranges::move(content_differences(now.contents, before.contents), std::back_inserter(phrases));
    return phrases;
  }

  double control_cost(std::size_t begin, std::size_t end) const {
    std::vector<double> costs;
    for (std::size_t i = begin; i < end; ++i) costs.push_back(entries_[i].control_cost);
    return median_of(std::move(costs));
  }

  Shift shift(std::size_t begin, std::size_t from, std::size_t to) const {
    const double before = trend_.points[from].level;
    const double after = trend_.points[to].level;
    const std::size_t earlier = trend_.clock == Clock::wall ? std::min<std::size_t>(from - begin, 8) : 0;
    const double cost = before + control_cost(from - earlier, from + 1);
    return {from, to, before, after, cost > 0 ? (after - before) / cost : 0, what_differs(from, to)};
  }

  // Noise and tolerances are shares of cost, so the series is the logarithm of the cost that the cell would
  // have had if its control had stood still.
  void analyse(std::size_t begin, std::size_t end) {
    const double control = control_cost(begin, end);
    const double least_cost = std::max(control / 100, 1e-9);
    std::vector<double> series;
    for (std::size_t i = begin; i < end; ++i)
      series.push_back(std::log(std::max(entries_[i].value + control, least_cost)));
    trend_.threshold = entries_[end - 1].threshold;
    trend_.cost = std::exp(median_of(series));

    const bool is_exact = trend_.clock == Clock::instructions;
    const SeriesShape shape = shape_of(series, std::log1p(trend_.threshold), is_exact);
    for (std::size_t i = begin; i < end && !is_exact; ++i)
      trend_.points[i].level = std::exp(shape.levels[i - begin]) - control;

    for (const std::size_t step : shape.steps) {
      const std::size_t to = begin + step;
      Shift& found = trend_.change_points.emplace_back(shift(begin, to - 1, to));
      if (is_exact || !found.differences.empty()) continue;
      found.differences =
          what_differs(to - std::min(step, 1 + wall_clock_slack), std::min(to + wall_clock_slack, end - 1));
      for (std::string& phrase : found.differences)
        phrase += fmt::format(" (within {} results)", wall_clock_slack);
    }
    for (const auto& [from, to] : shape.drifts)
      trend_.drifts.push_back(shift(begin, begin + from, begin + to));
  }

  const std::vector<Conditions>& conditions_;
  std::vector<Entry> entries_;
  Trend trend_;
};

void HistoryBuilder::add(const std::string& file, const Result& result) {
  results_.push_back({file, result.created});
  for (const Cell& cell : result.cells) {
    const KernelRun& kernel = result.kernel(cell.kernel);
    Series& series = series_[{cell.kernel, kernel.clock, cell.scenario, !cell.is_control(), cell.tracer}];
    Trend& trend = series.trend;
    if (trend.metric.empty()) {
      trend = {cell.kernel, kernel.clock, cell.scenario, cell.tracer,
               cell.is_control() ? metric::cost : metric::overhead};
    }
    if (unfit_as_baseline(cell)) {
      ++trend.left_out;
      continue;
    }
    const Metric& figure = cell.metrics.at(trend.metric);
    trend.unit = figure.unit;
    trend.emulated_time |= kernel.has_emulated_time();

    const Conditions* const last = series.conditions.empty() ? nullptr : &series.conditions.back();
    if (last == nullptr || last->environment != kernel.environment || last->setup != cell.setup ||
        last->contents != cell.contents) {
      series.conditions.push_back({kernel.environment, cell.setup, cell.contents});
    }
    series.entries.push_back({results_.size() - 1, series.conditions.size() - 1, figure.value,
                              cell.metrics.at(metric::cost).value - figure.value,
                              threshold_of(cell, trend.metric, kernel.clock), cell.judgement.status});
  }
}

History HistoryBuilder::finish() const {
  std::vector<std::size_t> order(results_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t i) { return std::tie(results_[i].created, results_[i].file); });
  History history;
  std::vector<std::size_t> rank(order.size());
  for (const std::size_t index : order) {
    rank[index] = history.results.size();
    history.results.push_back(results_[index]);
  }

  for (const auto& [key, series] : series_) {
    std::vector<Entry> entries = series.entries;
    for (Entry& entry : entries) entry.result = rank[entry.result];
    std::ranges::sort(entries, {}, &Entry::result);
    // A copy of a result, or the same one judged again, is no second measurement.
    const auto is_copy = [&](const Entry& a, const Entry& b) {
      return a.value == b.value && history.results[a.result].created == history.results[b.result].created;
    };
    entries.erase(std::unique(entries.begin(), entries.end(), is_copy), entries.end());
    history.trends.push_back(Analysis(series, std::move(entries)).trend());
  }
  return history;
}

}  // namespace tracegate
