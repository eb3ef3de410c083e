#include "report/numbers.h"

#include <fmt/format.h>

#include <cmath>

#include "base/units.h"

namespace tracegate {

std::string cost_unit(const KernelRun& kernel) {
  if (kernel.clock == Clock::instructions) return "instructions/op";
  return kernel.has_emulated_time() ? "emulated ns/op" : "ns/op";
}

std::string unit_on(const KernelRun& kernel, const Metric& figure) {
  const bool is_emulated = kernel.has_emulated_time() && figure.unit.starts_with("ns");
  return (is_emulated ? "emulated " : "") + figure.unit;
}

std::string clock_description(const KernelRun& kernel) {
  if (kernel.clock == Clock::instructions) return "instruction clock: its virtual-ns are not real time";
  return kernel.has_emulated_time() ? "wall clock, emulated: not the time of real hardware" : "wall clock";
}

std::string format_cost(double value) {
  return format_number(std::round(value * 10) / 10);
}

std::string format_change(double share) {
  const double percent = std::round(share * 1000) / 10;
  if (percent == 0) return "0.0%";
  return fmt::format("{:+.{}f}%", percent, std::abs(percent) < 100 ? 1 : 0);
}

std::string format_count(std::uint64_t count) {
  return format_number(static_cast<double>(count));
}

std::string plain_number(double value) {
  return fmt::format("{:.9g}", value);
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

}  // namespace tracegate
