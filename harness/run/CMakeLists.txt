tracegate_library(run
  SOURCES calibration.cpp cause_lines.cpp cell.cpp cell_inputs.cpp cell_kernel.cpp examination.cpp jobs.cpp kernels.cpp luggage.cpp matrix.cpp
          overhead.cpp probe_kernel.cpp sampler.cpp selfcheck.cpp shards.cpp slurm.cpp validation.cpp
          wall_metrics.cpp
  USES source_lines judge machine probe target tracer workload
  PRIVATE Threads::Threads)
