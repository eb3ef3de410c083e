tracegate_library(run
  SOURCES cell.cpp jobs.cpp kernels.cpp matrix.cpp probe_kernel.cpp validation.cpp workload_needs.cpp
          disturbances.cpp sampler.cpp selfcheck.cpp wall_metrics.cpp
          tool_modules.cpp
  USES judge target tracer
  PRIVATE Threads::Threads)
