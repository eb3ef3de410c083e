tracegate_library(tracer
  SOURCES ebpf.cpp ebpf_counter.cpp ebpf_object.cpp function_graph.cpp hist_table.cpp kprobe_hist.cpp
          perf_stat.cpp tracer.cpp
  USES model sys
  PRIVATE PkgConfig::libbpf)
bpf_skeleton(tracegate_tracer count)
