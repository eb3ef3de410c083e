#include "tracefs/undo/stray_markers.h"

#include "sys/machine.h"
#include "sys/process_table.h"
#include "tracefs/ring_buffer.h"
#include "tracefs/tracefs.h"

namespace tracegate {
namespace {

// "  sh-812  [001] ...1.  20.5: tracing_mark_write: text". One from trace_marker_raw reads "# 2a buf: 00".
bool is_marker(const std::string& line) {
  return contains(line, ": tracing_mark_write: ") || contains(line, " buf: ") || !contains(line, " [");
}

bool writer_runs(const std::string& line) {
  const std::string task = line.substr(0, line.find(" ["));
  const auto pid = parse_unsigned(trim(task.substr(task.rfind('-') + 1)));
  // In a container the buffer's pids are not ours to look up.
  return pid && in_initial_pid_namespace() && is_running(static_cast<pid_t>(*pid));
}

}  // namespace

void remove_markers_later(Undo& undo) {
  if (!kernel_is_shared()) return;
  try {
    const Tracefs top = Tracefs::open();
    if (held_records(top) == 0) undo.push({UndoStep::Kind::remove_markers, top.path() / "trace"});
  } catch (const Unsupported&) {
    // Then the program cannot write any either.
  }
}

bool holds_only_stray_markers(std::string_view trace) {
  Strings lines = split(trace, "\n");
  std::erase_if(lines,
                [](const std::string& line) { return line.starts_with('#') && !contains(line, " buf: "); });
  return !lines.empty() && std::ranges::all_of(lines, is_marker) && std::ranges::none_of(lines, writer_runs);
}

}  // namespace tracegate
