#pragma once

// A user's program may write to trace_marker whether or not anything traces it. Its markers then stay in the
// top-level buffer, where the next tracer takes them for someone's recording.

#include <string_view>

#include "tracefs/undo/undo.h"

namespace tracegate {

// Has `undo` remove the markers that are written from now on. It does nothing in a guest, without access to
// tracefs, or if the buffer already holds records, which could not be told apart.
void remove_markers_later(Undo& undo);

// Whether the text of a `trace` file has records, and all are markers of processes that have ended.
bool holds_only_stray_markers(std::string_view trace);

}  // namespace tracegate
