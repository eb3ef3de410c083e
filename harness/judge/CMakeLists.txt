tracegate_library(judge
  SOURCES bands.cpp baseline_cell.cpp baseline_store.cpp bisection.cpp budgets.cpp cell_status.cpp
          change_points.cpp comparison.cpp confidence.cpp config_differences.cpp config_store.cpp counts.cpp
          differences.cpp estimate.cpp explanation.cpp gates.cpp history.cpp judge.cpp merge.cpp
          overhead_gate.cpp round_noise.cpp statistics.cpp
  USES model
  PRIVATE Boost::headers)
