#include "agent/accounts.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>

#include "model/parameters.h"

namespace tracegate {
namespace {

// Most cells repeat all but exactly, and take the fewest rounds. The others go on until their mean is known
// well enough, or they have used up their instructions.
constexpr unsigned most_rounds = 40;
constexpr double wanted_error = 0.0015;
// More rounds do not average out an allocator's state, which persists. They do average out how threads are
// scheduled, so a workload with threads gets a larger budget.
constexpr double instruction_budget = 80e6;
constexpr double budgets_of_threads = 5;

}  // namespace

double ticks_taken(const MeterReadings& readings) {
  assert(readings.elapsed > 0 && readings.ticks >= 0);
  return readings.ticks * std::min(1.0, readings.executed / readings.elapsed);
}

double deferred_share(double excess, double noise) {
  return std::clamp(excess / noise - 1, 0.0, 1.0);
}

Account net_cost(RoundAccounts round, const RoundAccounts& empty) {
  assert(std::isfinite(empty.during.instructions) && std::isfinite(empty.after.instructions));
  round.after.add(empty.after, -1);
  return round.during.add(empty.during, -1).add(round.after, deferred_share(round.after.instructions));
}

bool needs_more(const std::vector<double>& samples, double spent, const Workload& workload) {
  if (samples.size() < fewest_rounds) return true;
  const auto count = static_cast<double>(samples.size());
  const double mean = std::reduce(samples.begin(), samples.end()) / count;
  double squares = 0;
  for (const double sample : samples) squares += (sample - mean) * (sample - mean);
  return std::sqrt(squares / (count - 1) / count) > wanted_error * mean && samples.size() < most_rounds &&
         spent < instruction_budget * (has_workers(workload) || workload.cpus > 1 ? budgets_of_threads : 1);
}

}  // namespace tracegate
