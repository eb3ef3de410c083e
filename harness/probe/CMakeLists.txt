tracegate_library(probe_input
  SOURCES sourced_text.cpp
  USES model)
