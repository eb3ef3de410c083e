#pragma once

#include "model/profile.h"
#include "sys/kernel_symbols.h"
#include "sys/stack_sampler.h"

namespace tracegate {

// Shares `total` out among the functions, by their samples. There must be some.
Profile sampled_profile(const StackSampler& sampler, KernelSymbols& symbols, double total);

}  // namespace tracegate
