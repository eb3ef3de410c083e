#pragma once

#include <string>
#include <string_view>

#include "model/validation.h"

namespace tracegate {

// What the formats share that other programs read: ktap, csv, benchfmt and gbench.

// With the digits that result.json keeps, and no separators.
std::string plain_number(double value);
// Printable, with a space in place of each line break.
std::string on_one_line(std::string_view text);

// Throws if there is no such kernel.
const KernelRun& kernel_of(const Validation& validation, const ProbeReport& probe);

}  // namespace tracegate
