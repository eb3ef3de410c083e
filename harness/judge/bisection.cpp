#include "judge/bisection.h"

#include <algorithm>

namespace tracegate {
namespace {

std::string trouble_of(const Cell& cell) {
  return cell.path() + ": " + first_line(cell.judgement.reason);
}

// An error of the reference kernel, a stale baseline, or one from another CPU model, against which a cost has
// no change, would be there at every commit.
bool is_fault_of_the_setup(const Result& result, const Cell& cell) {
  const MetricChange cost = cell.judgement.of(metric::cost);
  if (cell.judgement.status == Status::inconclusive && cost.baseline > 0 && !cost.change) return true;
  if (cell.judgement.status != Status::error) return false;
  if (result.kernel(cell.kernel).is_reference) return true;
  const Cell* const control = result.find_cell(cell.kernel, cell.scenario, control_tracer);
  return cell.outcome != Outcome::error && control != nullptr && control->outcome == Outcome::measured;
}

}  // namespace

BisectStep bisect_step(const Result& result, bool counts_suffice) {
  using enum BisectStep::Answer;
  const auto first = [&](const auto& holds) {
    const auto found = std::find_if(result.cells.begin(), result.cells.end(), holds);
    return found == result.cells.end() ? nullptr : &*found;
  };
  const auto first_tested = [&](Status status) {
    return first([&](const Cell& cell) {
      return cell.judgement.status == status && !result.kernel(cell.kernel).is_reference;
    });
  };

  if (const Cell* cell = first([&](const Cell& one) { return is_fault_of_the_setup(result, one); })) {
    return {abort, trouble_of(*cell)};
  }
  if (first_tested(Status::fail) != nullptr) return {bad};
  for (const Status status : {Status::error, Status::inconclusive}) {
    if (const Cell* cell = first_tested(status)) return {skip, trouble_of(*cell)};
  }
  if (!result.reason.empty()) return {abort, result.reason};
  if (first_tested(Status::pass) == nullptr && !counts_suffice) {
    return {
        abort,
        "no baseline or budget applies, so no commit could be too slow; save a baseline on a good commit, "
        "give --against, or give --no-baseline to bisect a wrong count or a crash"};
  }
  // Under --strict, a cell that is new or unsupported fails.
  return {result.verdict == Verdict::pass ? good : bad};
}

}  // namespace tracegate
