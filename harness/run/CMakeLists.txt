tracegate_library(run
  SOURCES cell.cpp jobs.cpp kernels.cpp matrix.cpp overhead.cpp probe_kernel.cpp sampler.cpp selfcheck.cpp
          shards.cpp slurm.cpp tool_modules.cpp validation.cpp wall_metrics.cpp workload_needs.cpp
  USES judge target tracer workload
  PRIVATE Threads::Threads)
