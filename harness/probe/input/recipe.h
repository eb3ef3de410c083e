#pragma once

#include "probe/input/prompts.h"

namespace tracegate {

// Works out what a shell would do with the commands, and puts that into `probe`, whose folder must be set.
void read_recipe(const Typed& typed, Probe& probe);

}  // namespace tracegate
