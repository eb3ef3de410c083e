tracegate_library(run
  SOURCES cell.cpp cell_files.cpp examination.cpp jobs.cpp kernels.cpp matrix.cpp overhead.cpp
          probe_kernel.cpp probe_tracers.cpp sampler.cpp selfcheck.cpp shards.cpp slurm.cpp stimuli.cpp
          tool_modules.cpp validation.cpp wall_metrics.cpp workload_needs.cpp
  USES judge probe target tracer workload
  PRIVATE Threads::Threads)
