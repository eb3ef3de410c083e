#pragma once

#include "tracer/tracer.h"

namespace tracegate {

TracerType tracepoint_type();
TracerType kprobe_type();
TracerType uprobe_type();
TracerType hist_type();
TracerType trace_marker_type();
TracerType ftrace_type();

}  // namespace tracegate
