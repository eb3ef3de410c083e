#pragma once

#include <span>

#include "model/resources.h"
#include "sys/kernel_symbols.h"

namespace tracegate {

// What lies in each of these lines of a guest's kernel. Without /proc/kcore only variables have names, and
// without BTF no member has one.
std::vector<DataName> name_data(std::span<const LineBytes> lines, KernelSymbols& symbols);

}  // namespace tracegate
