#pragma once

// Machine profiles: their TOML files, and fitting one to measured times.
//
// A price that is mistyped and ignored would make an event free, so every key is known and every price is
// required. The shipped profiles are the files of machines/, compiled in.

#include <string>

#include "arch/architecture.h"
#include "model/machine_profile.h"

namespace tracegate {

Strings shipped_machines();

// A shipped profile's name, or else a path. Any fault is an InputError.
MachineProfile load_machine_profile(const std::string& name_or_file);

MachineProfile usual_machine_profile(const Architecture& architecture);

std::string machine_profile_to_toml(const MachineProfile& profile);

}  // namespace tracegate
