#pragma once

#include "model/profile.h"

namespace tracegate {

// Adds a function to a stack in the making. The outer functions go where they say nothing: those of our own
// workload before its loop, and all before an interrupt.
std::string extend_stack(const std::string& stack, const std::string& function);

// From the cost under each stack, of which some may be below zero. Figures are rounded, and stacks that are
// too small to be seen count with their callers.
Profile profile_of_stacks(const Costs& stacks);

// Shares `total` out by the number of samples of each stack.
Profile profile_of_samples(Costs samples, double total);

double total_of(const Costs& costs);

}  // namespace tracegate
