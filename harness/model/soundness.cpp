#include "model/soundness.h"

#include <fmt/format.h>

#include <set>
#include <tuple>

#include "base/error.h"

namespace tracegate {
namespace {

// Names become paths under the baseline folder, so a file must not smuggle in others.
void check_name(const std::string& name) {
  if (!is_plain_name(name)) throw Error(fmt::format("'{}' is not a valid name", printable(name)));
}

// Judging divides by these.
bool is_sound(const Estimate& estimate, const std::optional<Speed>& speed) {
  return speed && speed->step_ns > 0 && speed->contention > 0 && estimate.degrees >= 1 &&
         estimate.stretches != 1;
}

void check_metrics(const Metrics& metrics, const std::optional<Speed>& speed, const std::string& tracer) {
  if (!metrics.contains(metric::cost)) throw Error(fmt::format("the cell '{}' has no cost", tracer));
  for (const auto& [name, figure] : metrics) {
    if (figure.noise && !(figure.noise->error >= 0 && figure.noise->degrees >= 1))
      throw Error(fmt::format("the cell '{}' has an impossible noise of {}", tracer, printable(name)));
    if (name == metric::latency_overhead && !metrics.contains(metric::latency_p50))
      throw Error(fmt::format("the cell '{}' has no {}", tracer, metric::latency_p50));
    if (figure.unit == cycles_unit && is_estimate(name) && !metrics.contains(metric::cycles))
      throw Error(fmt::format("the cell '{}' has no {}", tracer, metric::cycles));
    if (!figure.estimate || is_sound(*figure.estimate, speed)) continue;
    throw Error(fmt::format("the cell '{}' has an impossible estimate of {}", tracer, printable(name)));
  }
}

std::set<std::string> checked_labels(const std::vector<KernelRun>& kernels) {
  std::set<std::string> labels;
  for (const KernelRun& kernel : kernels) {
    check_name(kernel.label);
    if (!labels.insert(kernel.label).second) throw Error(fmt::format("two kernels are '{}'", kernel.label));
  }
  return labels;
}

void check_shard(const Shard& shard) {
  if (shard.index == 0 || shard.index > shard.count)
    throw Error(fmt::format("there is no shard {}/{}", shard.index, shard.count));
  for (const Baseline& baseline : shard.references.baselines) check_soundness(baseline);
}

}  // namespace

void check_soundness(const Baseline& baseline) {
  check_name(baseline.label);
  check_name(baseline.scenario);
  std::set<std::string> tracers;
  for (const BaselineCell& cell : baseline.cells) {
    check_name(cell.tracer);
    check_metrics(cell.metrics, cell.speed, cell.tracer);
    if (!tracers.insert(cell.tracer).second) throw Error(fmt::format("two cells are '{}'", cell.tracer));
  }
}

void check_soundness(const Result& result) {
  if (result.shard) check_shard(*result.shard);
  checked_labels(result.kernels);
  const auto has_no_clock = [](const MachineProfile& machine) { return !(machine.ghz > 0); };
  if ((result.machine && has_no_clock(*result.machine)) ||
      std::ranges::any_of(result.other_machines, has_no_clock))
    throw Error("its machine profile has no clock");
  std::set<std::tuple<std::string, std::string, std::string>> cells;
  for (const Cell& cell : result.cells) {
    result.kernel(cell.kernel);
    check_name(cell.scenario);
    check_name(cell.tracer);
    if (cell.outcome == Outcome::measured) check_metrics(cell.metrics, cell.speed, cell.tracer);
    if (!cells.emplace(cell.kernel, cell.scenario, cell.tracer).second) {
      throw Error(fmt::format("the cell {}/{}/{} is there twice", cell.kernel, cell.scenario, cell.tracer));
    }
  }
}

void check_soundness(const Validation& validation) {
  const std::set<std::string> labels = checked_labels(validation.kernels);
  std::set<std::pair<std::string, std::string>> probes;
  for (const ProbeReport& probe : validation.probes) {
    if (!labels.contains(probe.kernel)) {
      throw Error(fmt::format("it has no kernel labelled '{}'", printable(probe.kernel)));
    }
    if (!probes.emplace(probe.kernel, probe.name).second) {
      throw Error(fmt::format("the probe '{}' is there twice for {}", printable(probe.name), probe.kernel));
    }
  }
}

}  // namespace tracegate
