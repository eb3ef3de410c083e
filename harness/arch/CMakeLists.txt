tracegate_library(arch
  SOURCES architectures.cpp arm64/architecture.cpp x86_64/architecture.cpp ${native_folder}/stopped_thread.cpp
  USES base)

# These two need nothing else of ours.
add_library(tracegate_native STATIC ${native_folder}/gauge_loops.cpp)
add_library(tracegate_instructions STATIC arm64/instructions.cpp x86_64/instructions.cpp)
runs_in_qemu(tracegate_instructions)

# Apart from the rest, or the agent would load Capstone in every guest.
tracegate_library(decoder SOURCES arm64/cpu_events.cpp x86_64/cpu_events.cpp USES arch PRIVATE PkgConfig::capstone)
