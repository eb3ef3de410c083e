#pragma once

// Brings what an earlier release stored to today's meaning. Baselines and validations need nothing: their
// later versions only add members.

#include "model/result.h"

namespace tracegate {

// `version` is that of the file that the result was read from.
void migrate(Result& result, unsigned version);

}  // namespace tracegate
