tracegate_library(accounts SOURCES accounts.cpp memory/ledger.cpp USES model)
tracegate_program(tracegate-agent
  SOURCES bpf_subject.cpp buffer_drainer.cpp execute.cpp fetch.cpp footprint.cpp guest_disk.cpp host_link.cpp
          instruction_clock.cpp instruction_meter.cpp kernel_thread_meter.cpp main.cpp measured_process.cpp
          probe_trial.cpp run_limits.cpp speed_gauge.cpp stimulus_process.cpp ticks.cpp user_program.cpp
          wall_clock.cpp workload_process.cpp workload_steps.cpp surroundings.cpp
          memory/census.cpp memory/data_names.cpp memory/kmem_trace.cpp memory/memory_pass.cpp memory/slab_objects.cpp
  PRIVATE tracegate_accounts tracegate_native tracegate_tracer tracegate_workload tracegate_workload_output Threads::Threads)
tracegate_travels(tracegate-agent)
# A broken invariant must end the cell, and not become its figure.
foreach(target tracegate_accounts tracegate-agent)
  target_compile_options(${target} PRIVATE -UNDEBUG)
endforeach()
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_DEFINITIONS COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

# A snapshot is keyed by this binary, so it comes out the same in every build type and folder.
tracegate_program(tracegate-init SOURCES init.cpp)
target_include_directories(tracegate-init PRIVATE ${PROJECT_SOURCE_DIR}/harness)
target_compile_options(tracegate-init PRIVATE -O2 -g0 -fno-exceptions -fno-sanitize=all)
target_link_options(tracegate-init PRIVATE -static -s -fno-sanitize=all LINKER:--build-id=none)

tracegate_program(tracegate-stimulus SOURCES stimulus.cpp PRIVATE Threads::Threads)
target_include_directories(tracegate-stimulus PRIVATE ${PROJECT_SOURCE_DIR}/harness)
target_compile_options(tracegate-stimulus PRIVATE -fno-exceptions -fno-sanitize=all)
tracegate_travels(tracegate-stimulus)
