#include "report/exchange.h"

#include <fmt/core.h>

#include "base/error.h"

namespace tracegate {

std::string plain_number(double value) {
  return fmt::format("{:.9g}", value);
}

std::string on_one_line(std::string_view text) {
  return printable(join(split(text, "\r\n"), " "));
}

const KernelRun& kernel_of(const Validation& validation, const ProbeReport& probe) {
  for (const KernelRun& kernel : validation.kernels) {
    if (kernel.label == probe.kernel) return kernel;
  }
  throw Error(fmt::format("the validation has no kernel labelled '{}'", probe.kernel));
}

}  // namespace tracegate
