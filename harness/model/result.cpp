#include "model/result.h"

#include <fmt/format.h>

#include "base/error.h"

namespace tracegate {

const Metric* find_metric(const Metrics& metrics, const std::string& name) {
  const auto found = metrics.find(name);
  return found == metrics.end() ? nullptr : &found->second;
}

bool is_estimate(std::string_view name) {
  return name == metric::cycles || name == metric::cycles_overhead || name == metric::tracer_cycles ||
         name == metric::estimated_time || name == metric::estimated_time_overhead;
}

bool is_overhead_by_function(const Metrics& metrics) {
  const Metric* const overhead = find_metric(metrics, metric::overhead);
  const Metric* const own = find_metric(metrics, metric::tracer_cost);
  return overhead != nullptr && own != nullptr && overhead->value == own->value;
}

const KernelRun& Result::kernel(std::string_view label) const {
  for (const KernelRun& run : kernels) {
    if (run.label == label) return run;
  }
  throw Error(fmt::format("the result has no kernel labelled '{}'", label));
}

const MachineProfile* Result::machine_of(const KernelRun& kernel) const {
  const std::string& architecture = kernel.environment.architecture;
  if (machine && machine->architecture == architecture) return &*machine;
  const auto other = std::ranges::find(other_machines, architecture, &MachineProfile::architecture);
  return other == other_machines.end() ? nullptr : &*other;
}

const Cell* Result::find_cell(std::string_view label, std::string_view scenario,
                              std::string_view tracer) const {
  for (const Cell& cell : cells) {
    if (cell.kernel == label && cell.scenario == scenario && cell.tracer == tracer) return &cell;
  }
  return nullptr;
}

bool Result::fails_gate(const Cell& cell) const {
  if (cell.judgement.status == Status::pass || cell.judgement.status == Status::error) return false;
  // What the reference kernel lacks is no fault of the kernel under test.
  return cell.judgement.status == Status::fail || (strict && !kernel(cell.kernel).is_reference);
}

}  // namespace tracegate
