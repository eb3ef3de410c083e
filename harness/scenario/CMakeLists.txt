tracegate_library(scenario
  SOURCES gate_table.cpp keys.cpp scenario.cpp tracer_table.cpp workload_table.cpp
  USES base model toml)
