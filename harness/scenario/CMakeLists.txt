tracegate_library(scenario
  SOURCES gate_table.cpp keys.cpp scenario.cpp surroundings_keys.cpp tracer_table.cpp workload_matrix.cpp workload_table.cpp
  USES base model sys toml workload_output)
