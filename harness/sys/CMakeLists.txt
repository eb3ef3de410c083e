tracegate_library(sys
  SOURCES bpf.cpp bpf_code.cpp bpf_maps.cpp btf.cpp cgroups.cpp cpu_time.cpp elf_file.cpp function_names.cpp kernel_log.cpp kernel_memory.cpp kernel_symbols.cpp
          kernel_threads.cpp lockdown.cpp machine.cpp machine_lock.cpp privileges.cpp process.cpp
          process_table.cpp syscall_watch.cpp waiting.cpp
  USES arch
  PRIVATE PkgConfig::libbpf PkgConfig::libelf)
# The workload needs only these, and must not load the libraries of the rest: each guest would get them.
set_source_files_properties(machine.cpp process.cpp process_table.cpp waiting.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Apart from the rest, since its library would be carried into every guest.
tracegate_library(source_lines SOURCES source_lines.cpp USES base PRIVATE PkgConfig::libdw)
