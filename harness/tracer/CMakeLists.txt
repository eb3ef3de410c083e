tracegate_library(tracer
  SOURCES command.cpp command_module.cpp command_tool.cpp ebpf.cpp ebpf_counter.cpp ebpf_links.cpp
          ebpf_object.cpp ebpf_reader.cpp ftrace.cpp ftrace_global.cpp ftrace_latency.cpp ftrace_records.cpp
          function_graph.cpp hist.cpp hist_tables.cpp kprobe.cpp kprobe_hist.cpp line_pattern.cpp marker.cpp
          perf_record.cpp perf_stat.cpp preset.cpp priced_programs.cpp probe.cpp stack.cpp stack_folder.cpp
          tracefs_buffer.cpp tracefs_events.cpp tracepoint.cpp tracer.cpp uprobe.cpp user_place.cpp
  USES validate
  PRIVATE PkgConfig::libbpf)
bpf_skeleton(tracegate_tracer count)

# Each file of presets/ becomes a type of tracer.
file(GLOB presets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/presets/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${presets})
set(entries "")
foreach(preset IN LISTS presets)
  get_filename_component(type ${preset} NAME_WE)
  file(READ ${preset} text)
  string(APPEND entries "{\"${type}\", R\"preset(${text})preset\"},\n")
endforeach()
file(CONFIGURE OUTPUT presets/presets.inc CONTENT "@entries@" @ONLY)
set_source_files_properties(preset.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/presets)
