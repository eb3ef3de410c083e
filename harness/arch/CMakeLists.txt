tracegate_library(arch
  SOURCES x86_64/architecture.cpp x86_64/stopped_thread.cpp
  USES base)

# These two need nothing else of ours.
add_library(tracegate_native STATIC x86_64/gauge_loops.cpp)
add_library(tracegate_instructions STATIC x86_64/instructions.cpp)
runs_in_qemu(tracegate_instructions)

# Apart from the rest, or the agent would load Capstone in every guest.
tracegate_library(decoder SOURCES x86_64/cpu_events.cpp USES base PRIVATE PkgConfig::capstone)
