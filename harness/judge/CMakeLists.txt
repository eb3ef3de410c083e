tracegate_library(judge
  SOURCES bisection.cpp cause.cpp explanation.cpp judge.cpp merge.cpp pricing.cpp trend.cpp gate/cpu_events.cpp baseline/baseline_cell.cpp
          baseline/baseline_store.cpp baseline/config_differences.cpp baseline/differences.cpp
          gate/budgets.cpp gate/cell_status.cpp gate/comparison.cpp gate/counts.cpp gate/gates.cpp
          gate/overhead_gate.cpp gate/own_program.cpp gate/programs.cpp gate/resources.cpp history/change_points.cpp history/history.cpp statistics/bands.cpp
          statistics/confidence.cpp statistics/estimate.cpp statistics/round_noise.cpp
          statistics/statistics.cpp
  USES arch model
  PRIVATE Boost::headers)
