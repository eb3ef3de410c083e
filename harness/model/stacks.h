#pragma once

#include "model/profile.h"

namespace tracegate {

// Whether the functions outside this one say nothing about it: it is our own workload's loop, or an
// interrupt's entry.
bool starts_a_stack(std::string_view function);

// Adds a function to a stack in the making.
std::string extend_stack(const std::string& stack, const std::string& function);

// From the cost under each stack, of which some may be below zero. Figures are rounded, and stacks that are
// too small to be seen count with their callers.
Profile profile_of_stacks(const Costs& stacks);

// Shares `total` out by the number of samples of each stack.
Profile profile_of_samples(Costs samples, double total);

double total_of(const Costs& costs);

}  // namespace tracegate
