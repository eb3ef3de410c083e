#pragma once

#include <optional>

#include "probe/input/shell_words.h"

namespace tracegate {

// A command without the sudo, env, timeout and the like in front of it.
struct Unwrapped {
  Words words;
  bool keeps_environment = true;
};

Unwrapped unwrap(Words command);

// Whether the command starts a shell that reads its -c argument or its input.
bool starts_shell(const Words& command);
std::optional<Word> script_argument(const Words& command);

}  // namespace tracegate
