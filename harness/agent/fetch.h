#pragma once

#include "model/trial.h"

namespace tracegate {

// On this kernel: the contents for a Fetch, or "" if they cannot be had.
std::string fetch_here(const Fetch& fetch);

}  // namespace tracegate
