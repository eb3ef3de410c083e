#pragma once

#include "model/profile.h"

namespace tracegate {

// Nothing unless both profiles have counted calls, and their costs differ.
std::optional<Cause> find_cause(const Profile& after, const Profile& before);

}  // namespace tracegate
