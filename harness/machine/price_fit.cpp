#include "machine/price_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/median.h"

namespace tracegate {
namespace {

// This and the departures are standard deviations of a natural logarithm.
constexpr double usual_misfit = 0.1;

// How far from its start a price may be. Mitigations, hypervisors and memory make some events several times
// dearer than their published price. The others must not stand in for what merely comes with them.
std::vector<double> usual_departures() {
  std::vector<double> departures;
  for (const std::string& name : price_names()) {
    using enum CpuEvent;
    const std::array varied{system_calls,      traps,        kernel_returns, address_space_switches,
                            tlb_flushes,       msr_accesses, branches,       kernel_instructions,
                            cold_instructions, string_bytes};
    const bool varies = name == instructions_price || std::ranges::count(varied, name, name_of_event) > 0;
    departures.push_back(varies ? 1.5 : 0.5);
  }
  return departures;
}

// Quadratic near zero and linear beyond, so that one cell which the model cannot explain bends few prices.
double robust_loss(double deviations) {
  return std::hypot(1.0, deviations);
}

// For each cell and price, the part of the measured time that the price explains.
using Shares = std::vector<std::vector<double>>;

Shares shares_at(const MachineProfile& profile, std::span<const TimedCell> cells) {
  Shares shares;
  for (const TimedCell& cell : cells) {
    std::vector<double>& own = shares.emplace_back();
    for (const std::string& name : price_names()) {
      const double count =
          name == instructions_price
              ? cell.instructions - value_in(cell.events, name_of_event(CpuEvent::string_rounds))
              : value_in(cell.events, name);
      own.push_back(std::max(count, 0.0) * profile.price_of(name) / (cell.ns * profile.ghz));
    }
  }
  return shares;
}

// `factors` multiply the starting prices.
double loss_of(const Shares& shares, const std::vector<double>& factors) {
  static const std::vector<double> departures = usual_departures();
  double loss = 0;
  for (const std::vector<double>& cell : shares) {
    const double ratio = std::inner_product(cell.begin(), cell.end(), factors.begin(), 0.0);
    loss += robust_loss(std::log(ratio) / usual_misfit);
  }
  for (std::size_t i = 0; i < factors.size(); ++i)
    loss += std::pow(std::log(factors[i]) / departures[i], 2) / 2;
  return loss;
}

// Tries each price up and down, alone and against each other one, in ever finer steps. Many events come
// together, and one price could not rise without another falling.
std::vector<double> search_factors(const Shares& shares, std::size_t count) {
  std::vector<double> factors(count, 1);
  double least = loss_of(shares, factors);
  for (double step = 2; step > 1.002;) {
    const double before = least;
    for (std::size_t up = 0; up <= count; ++up) {
      for (std::size_t down = 0; down <= count; ++down) {
        std::vector<double> tried = factors;
        if (up < count) tried[up] *= step;
        if (down < count) tried[down] /= step;
        if (const double loss = loss_of(shares, tried); loss < least) {
          least = loss;
          factors = std::move(tried);
        }
      }
    }
    if (before - least < 1e-4) step = std::sqrt(step);
  }
  return factors;
}

}  // namespace

MachineProfile fit_prices(std::span<const TimedCell> cells, MachineProfile start) {
  const Strings names = price_names();
  const std::vector<double> factors = search_factors(shares_at(start, cells), names.size());
  for (std::size_t i = 0; i < names.size(); ++i) start.prices[names[i]] *= factors[i];
  return start;
}

std::vector<Prediction> predict_left_out(std::span<const TimedCell> cells, const MachineProfile& start) {
  std::vector<Prediction> predictions;
  for (const TimedCell& cell : cells) {
    std::vector<TimedCell> others;
    std::vector<double> ns_per_instruction;
    for (const TimedCell& other : cells) {
      if (other.workload == cell.workload) continue;
      others.push_back(other);
      ns_per_instruction.push_back(other.ns / other.instructions);
    }
    predictions.push_back({fit_prices(others, start).cycles_of(cell.instructions, cell.events) / start.ghz,
                           cell.instructions * median_of(ns_per_instruction)});
  }
  return predictions;
}

PredictionErrors summarise_errors(std::vector<double> errors) {
  for (double& error : errors) error = std::abs(error);
  std::ranges::sort(errors);
  return {median_of(errors), errors.at((errors.size() * 9 + 9) / 10 - 1)};
}

}  // namespace tracegate
