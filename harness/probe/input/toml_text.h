#pragma once

#include "base/sourced_text.h"
#include "toml/field.h"

namespace tracegate {

// The string that `field` holds, each byte at its place in `file`; an escape is at its backslash.
SourcedText sourced_string(const TextFile& file, const Field& field);

}  // namespace tracegate
