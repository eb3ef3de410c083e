tracegate_library(tracer
  SOURCES probe.cpp probe_hits.cpp stack.cpp tracer.cpp user_place.cpp
          bpf/buffers.cpp bpf/counting_object.cpp bpf/ebpf.cpp bpf/ebpf_counter.cpp bpf/ebpf_reader.cpp
          bpf/program_info.cpp bpf/programs.cpp bpf/script_headers.cpp
          bpf/loader/bpf_observer.cpp bpf/loader/buffer_tap.cpp bpf/loader/contents.cpp bpf/loader/instrument.cpp
          bpf/loader/loader.cpp bpf/loader/places.cpp bpf/loader/program_load.cpp bpf/loader/running_loader.cpp
          bpf/object/attacher.cpp bpf/object/object_programs.cpp bpf/object/prepared_object.cpp
          ftrace/ftrace.cpp ftrace/ftrace_global.cpp ftrace/ftrace_latency.cpp ftrace/ftrace_records.cpp
          ftrace/function_graph.cpp ftrace/hist.cpp ftrace/hist_metrics.cpp ftrace/kprobe.cpp
          ftrace/kprobe_hist.cpp ftrace/marker.cpp ftrace/trace_buffer.cpp ftrace/trace_events.cpp
          ftrace/tracepoint.cpp ftrace/uprobe.cpp perf/perf_event.cpp perf/perf_record.cpp perf/perf_stat.cpp
          perf/sample_buffer.cpp perf/stack_sampler.cpp tool/bpf_agent.cpp tool/command.cpp tool/command_module.cpp tool/command_tool.cpp
          tool/preset.cpp
  USES toml tracefs
  PRIVATE PkgConfig::libbpf)
embed_bpf(tracegate_tracer count)

# Each file of presets/ becomes a type of tracer.
embed_folder(tracegate_tracer presets)
