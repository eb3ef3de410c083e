tracegate_library(sys
  SOURCES bpf.cpp btf.cpp cpu_time.cpp elf_file.cpp function_names.cpp guardian.cpp journal.cpp kernel_log.cpp
          kernel_symbols.cpp kernel_threads.cpp leftovers.cpp machine.cpp machine_lock.cpp perf_event.cpp privileges.cpp
          process.cpp process_table.cpp ring_buffer.cpp stack_sampler.cpp stray_markers.cpp take_back.cpp
          tracefs.cpp tracing_users.cpp undo.cpp waiting.cpp
  USES base
  PRIVATE PkgConfig::libbpf PkgConfig::libelf PkgConfig::libtraceevent)
# The workload needs only these, and must not load the libraries of the rest: each guest would get them.
set_source_files_properties(machine.cpp process.cpp process_table.cpp waiting.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
