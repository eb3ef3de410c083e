#include "model/result.h"

#include <fmt/core.h>

#include "base/error.h"

namespace tracegate {

const KernelRun& Result::kernel(std::string_view label) const {
  for (const KernelRun& run : kernels) {
    if (run.label == label) return run;
  }
  throw Error(fmt::format("the result has no kernel labelled '{}'", label));
}

const Cell* Result::find_cell(std::string_view label, std::string_view scenario,
                              std::string_view tracer) const {
  for (const Cell& cell : cells) {
    if (cell.kernel == label && cell.scenario == scenario && cell.tracer == tracer) return &cell;
  }
  return nullptr;
}

bool fails_gate(Status status, bool strict) {
  return status == Status::fail || (strict && status != Status::pass && status != Status::error);
}

}  // namespace tracegate
