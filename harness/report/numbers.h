#pragma once

// How every report writes figures and their units.

#include "model/cell.h"

namespace tracegate {

// "instructions/op", "ns/op" or "emulated ns/op".
std::string cost_unit(const KernelRun& kernel);
// The metric's unit, with "emulated " before a time that is not that of real hardware.
std::string unit_on(const KernelRun& kernel, const Metric& figure);
// Its name, with a caution if its times are not those of real hardware.
std::string clock_description(const KernelRun& kernel);

// To a tenth of an instruction or nanosecond, which is as fine as a cost is known.
std::string format_cost(double value);
// "+1.5%", "0.0%".
std::string format_change(double share);
std::string format_count(std::uint64_t count);
// For formats that programs read: with the digits that result.json keeps, and no separators.
std::string plain_number(double value);
// "1 cell", "2 cells".
std::string count_of(std::size_t count, std::string_view noun);

}  // namespace tracegate
