#pragma once

#include <vector>

#include "probe/input/places.h"

namespace tracegate {

// What a subshell cannot change in its parent. A change that is not `certain` to happen leaves its subject
// unknown, unless it only chooses between the mount points of tracefs.
struct ShellState {
  Variables variables;
  Directory directory;
  Directory previous;
  std::vector<Directory> pushed;

  void assign(const std::string& name, Word value, const Places& places, bool certain);
  // Makes a variable's value unknown.
  void forget(const std::string& name, const Span& span, std::string why);
  // `command` is a cd, pushd or popd. Throws Unclear.
  void change_directory(const Words& command, const Places& places, bool certain);
};

}  // namespace tracegate
