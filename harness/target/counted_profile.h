#pragma once

#include "model/profile.h"
#include "target/code_names.h"

namespace tracegate {

// The profile of one operation, from the records of the QEMU plugin. Throws if they make no sense.
Profile counted_profile(std::string_view records, std::span<const WindowWeight> windows,
                        const GuestCode& code);

}  // namespace tracegate
