#include "judge/statistics/round_noise.h"

#include <cmath>

namespace tracegate {

std::optional<Noise> noise_of(std::span<const double> rounds) {
  if (rounds.size() < 2) return std::nullopt;
  const TrimmedMean mean = trimmed_mean(rounds, 0);
  return Noise{mean.error, mean.degrees};
}

Uncertainty uncertainty_of(const Metric& figure) {
  return figure.noise ? Uncertainty{figure.noise->error, figure.noise->degrees} : Uncertainty();
}

double between_guests(const Setup& setup, double figure) {
  const auto setting = [&](const char* key) { return setup.contains(key) ? setup.at(key) : ""; };
  const std::string builtin = setting("workload.builtin");
  // A new process or a block request takes objects from dozens of slabs, each of which may or may not be
  // about to run out.
  const double of_allocators = is_one_of(builtin, {"fork", "thread", "exec", "file-io"}) ? 0.006
                               : builtin.empty()                                         ? 0.0015
                                                                                         : 0.0005;
  const double of_cpus = is_one_of(setting("workload.cpus"), {"", "1"}) ? 0 : 0.003;
  return std::abs(figure) * std::hypot(of_allocators, of_cpus);
}

Margins counted_margins(const Uncertainty& measured, double doubt, double leeway) {
  // A fixed number, so that a cell's verdict does not depend on what else the run holds.
  constexpr double noisy_checks = 64;
  const auto margin = [](const Uncertainty& uncertainty, double chance) {
    return uncertainty.error * critical_t(2 * chance, uncertainty.degrees);
  };
  const double usual = margin(measured, borderline_chance);
  return {std::max(usual, margin(sum_of({measured, {doubt}}), false_alarm_chance / noisy_checks) - leeway),
          usual};
}

double reach_of_noise(const Setup& setup, double cost, const Metric& difference) {
  return counted_margins(uncertainty_of(difference), between_guests(setup, cost), 0).to_fail;
}

bool hides_overhead(const Setup& setup, const Metrics& metrics) {
  const Metric* const overhead = find_metric(metrics, metric::overhead);
  return overhead != nullptr && (is_overhead_by_function(metrics) ||
                                 reach_of_noise(setup, metrics.at(metric::cost).value, *overhead) >
                                     std::max(finest_reach, overhead->value / 10));
}

}  // namespace tracegate
