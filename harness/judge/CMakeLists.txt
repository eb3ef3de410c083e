tracegate_library(judge
  SOURCES baseline_cell.cpp baseline_store.cpp cell_status.cpp confidence.cpp counts.cpp differences.cpp
          estimate.cpp explanation.cpp gates.cpp judge.cpp statistics.cpp
  USES model
  PRIVATE Boost::headers)
target_sources(tracegate_judge PRIVATE change_points.cpp history.cpp)
target_sources(tracegate_judge PRIVATE bisection.cpp config_differences.cpp config_store.cpp)
