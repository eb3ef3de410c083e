tracegate_library(tracer
  SOURCES ebpf.cpp ebpf_counter.cpp ebpf_object.cpp function_graph.cpp  kprobe_hist.cpp
          perf_stat.cpp probe.cpp sampled_profile.cpp tracer.cpp
  USES validate
  PRIVATE PkgConfig::libbpf)
bpf_skeleton(tracegate_tracer count)
