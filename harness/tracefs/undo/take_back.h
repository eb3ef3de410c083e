#pragma once

// Carrying out undo steps, for the process that made the changes and for one that finds its journal.

#include <functional>
#include <span>

#include "base/text.h"
#include "tracefs/undo/undo.h"

namespace tracegate {

// Runs the steps from last to first, and calls `done` with the index of each that is no longer needed.
// With `is_shared`, what someone else has taken over is left alone. Returns why the others failed.
Strings take_back(std::span<const UndoStep> steps, bool is_shared,
                  const std::function<void(std::size_t)>& done);

// "remove /sys/kernel/tracing/instances/tracegate_812"
std::string describe(const UndoStep& step);

}  // namespace tracegate
