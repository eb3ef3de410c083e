tracegate_library(toml
  SOURCES field.cpp toml_tree.cpp values.cpp
  USES base model
  PRIVATE tomlplusplus::tomlplusplus)
