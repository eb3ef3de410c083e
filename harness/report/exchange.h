#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/validation.h"

namespace tracegate {

// What the formats share that other programs read: ktap, csv, benchfmt and gbench.

// With the digits that result.json keeps, and no separators.
std::string plain_number(double value);
// Printable, with a space in place of each line break.
std::string on_one_line(std::string_view text);

// The metric's unit, with "emulated " before a time that is not that of real hardware.
std::string unit_on(const KernelRun& kernel, const Metric& figure);

// Null if the probe has no cost, or lost hits: one that is dropped looks cheap.
const Metric* trusted_cost_per_hit(const ProbeReport& probe);
// Unset for a probe that never got to count.
std::optional<std::uint64_t> counted_hits(const ProbeReport& probe);
// Throws if there is no such kernel.
const KernelRun& kernel_of(const Validation& validation, const ProbeReport& probe);

}  // namespace tracegate
