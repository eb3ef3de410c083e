#pragma once

#include "probe/input/shell_words.h"

namespace tracegate {

// What bash's builtins would print. `command` starts with the builtin's name.
Word echo_output(const Words& command);
Word printf_output(const Words& command);

}  // namespace tracegate
