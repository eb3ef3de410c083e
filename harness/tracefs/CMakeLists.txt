tracegate_library(tracefs
  SOURCES definition.cpp error_log.cpp hist_table.cpp kprobe_profile.cpp path.cpp record_summary.cpp
          ring_buffer.cpp step_runner.cpp tracefs.cpp tracing_users.cpp trigger.cpp undo/guardian.cpp
          undo/journal.cpp undo/leftovers.cpp undo/stray_markers.cpp undo/undo.cpp
  USES model sys
  PRIVATE PkgConfig::libtraceevent)
