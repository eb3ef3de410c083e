#pragma once

#include "probe/probe.h"

namespace tracegate {

// Whether the text has bpftrace's #! line, or its evident syntax.
bool is_bpftrace_script(const SourcedText& text);
// If `commands` is just `bpftrace -e SCRIPT`, makes `probe` that script.
bool read_bpftrace_command(const SourcedText& commands, Probe& probe);

}  // namespace tracegate
