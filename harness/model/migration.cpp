#include "model/migration.h"

#include <cmath>

namespace tracegate {
namespace {

// Version 1 has an overhead's change and tolerance as shares of the baseline's cost.
void rescale_overhead(MetricChanges& changes) {
  if (!changes.contains(metric::overhead) || !changes.contains(metric::cost)) return;
  MetricChange& overhead = changes.at(metric::overhead);
  const MetricChange& cost = changes.at(metric::cost);
  const double own = std::abs(overhead.expected.value_or(overhead.baseline.value_or(0)));
  const double whole = std::abs(cost.expected.value_or(cost.baseline.value_or(0)));
  for (const auto member : {&MetricChange::change, &MetricChange::change_low, &MetricChange::change_high,
                            &MetricChange::detectable, &MetricChange::tolerance}) {
    std::optional<double>& share = overhead.*member;
    if (share && own > 0) {
      *share *= whole / own;
    } else if (member != &MetricChange::tolerance) {
      share.reset();
    }
  }
}

}  // namespace

void migrate(Result& result, unsigned version) {
  if (version >= 2) return;
  for (Cell& cell : result.cells) {
    rescale_overhead(cell.judgement.changes);
    // Version 1 tells who lacks something only in words.
    cell.kernel_lacks = cell.outcome == Outcome::unsupported && cell.problem.starts_with("the kernel ");
  }
}

}  // namespace tracegate
