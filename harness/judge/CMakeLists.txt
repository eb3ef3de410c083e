tracegate_library(judge
  SOURCES baseline_cell.cpp baseline_store.cpp cell_status.cpp counts.cpp differences.cpp explanation.cpp
          gates.cpp judge.cpp statistics.cpp
  USES model
  PRIVATE Boost::headers)
