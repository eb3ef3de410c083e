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

std::string unit_on(const KernelRun& kernel, const Metric& figure) {
  const bool is_emulated = kernel.has_emulated_time() && figure.unit.starts_with("ns");
  return (is_emulated ? "emulated " : "") + figure.unit;
}

const Metric* trusted_cost_per_hit(const ProbeReport& probe) {
  return probe.cost_per_hit && probe.lost == 0 ? &*probe.cost_per_hit : nullptr;
}

std::optional<std::uint64_t> counted_hits(const ProbeReport& probe) {
  if (probe.status <= ProbeStatus::rejected && probe.hits == 0) return std::nullopt;
  return probe.hits;
}

const KernelRun& kernel_of(const Validation& validation, const ProbeReport& probe) {
  for (const KernelRun& kernel : validation.kernels) {
    if (kernel.label == probe.kernel) return kernel;
  }
  throw Error(fmt::format("the validation has no kernel labelled '{}'", probe.kernel));
}

}  // namespace tracegate
