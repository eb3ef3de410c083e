#pragma once

// The wall clock of a machine whose truth is known.

#include "run/sampler.h"
#include "support/results.h"

namespace tracegate {

struct SimulatedMachine {
  double noise = 0.02;  // between processes
  double slowness = 1;  // of the CPU's clock
  double control_cost = 100;
  double overhead = 50;
  std::string cpu_model = "one";
  unsigned noisy_visits = 0;  // the first so many are 12% slower, which the speed does not show
  // Of the processes, those that share their core. They cost more, however busy its other thread is.
  double shared_share = 0;
  double shared_cost = 1.28;
};

// Its noise is seeded, so a test gives the same verdicts every time.
class Simulation {
 public:
  // Of a result whose cells are described, and not yet measured.
  Result measure(Result result, const SimulatedMachine& machine, const WallSampling& sampling,
                 const Sampler::Judge& judge) {
    visits_ = 0;
    result.kernels = {made_up::host()};
    result.kernels[0].environment.cpu_model = machine.cpu_model;
    const auto visitor = [&](std::size_t cell, const Visit& visit) {
      return visit_to(machine, !result.cells[cell].is_control(), visit);
    };
    Sampler(result, sampling, static_cast<std::uint32_t>(random_())).run(visitor, judge);
    return result;
  }

 private:
  Sampler::Visited visit_to(const SimulatedMachine& machine, bool traced, const Visit& visit) {
    const double burst = visits_++ < machine.noisy_visits ? 1.12 : 1;
    bool shares_core = false;
    const auto sample = [&](double truth) {
      return truth * burst * (shares_core ? machine.shared_cost : 1) * machine.slowness *
             std::lognormal_distribution(0.0, machine.noise)(random_);
    };
    const double cost = (machine.control_cost + (traced ? machine.overhead : 0)) * (1 + visit.planted);
    Measurement measured{.operations = 1000, .observation = {.seen = 1000}};
    for (unsigned process = 0; process < visit.processes; ++process) {
      shares_core = std::bernoulli_distribution(machine.shared_share)(random_);
      const Speed speed{machine.slowness,
                        shares_core ? std::uniform_real_distribution(1.08, 1.22)(random_) : 1};
      measured.cost.push_back(sample(cost));
      if (traced) measured.control_cost.push_back(sample(machine.control_cost));
      if (traced) measured.control_latency_p50.push_back(sample(machine.control_cost));
      measured.latency_p50.push_back(sample(cost));
      measured.latency_p99.push_back(sample(2 * cost));
      measured.processes.push_back({speed, speed, speed, speed, 1000});
    }
    return {{.outcome = Outcome::measured, .measurement = measured},
            visit.processes * std::chrono::milliseconds(20)};
  }

  std::mt19937 random_{7};
  unsigned visits_ = 0;
};

}  // namespace tracegate
