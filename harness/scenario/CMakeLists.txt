tracegate_library(scenario
  SOURCES field.cpp gate_table.cpp keys.cpp scenario.cpp toml_tree.cpp tracer_table.cpp values.cpp
    workload_table.cpp
  USES base model
  PRIVATE tomlplusplus::tomlplusplus)
