tracegate_library(sys
  SOURCES bpf.cpp btf.cpp elf_file.cpp function_names.cpp kernel_log.cpp kernel_symbols.cpp machine.cpp
          perf_event.cpp process.cpp ring_buffer.cpp stack_sampler.cpp tracefs.cpp undo.cpp waiting.cpp
          guardian.cpp journal.cpp leftovers.cpp machine_lock.cpp privileges.cpp process_table.cpp take_back.cpp
          tracing_users.cpp
          cpu_time.cpp
  USES base
  PRIVATE PkgConfig::libbpf PkgConfig::libelf PkgConfig::libtraceevent)
