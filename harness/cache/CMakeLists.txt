tracegate_library(cache
  SOURCES bound.cpp cache.cpp handover.cpp sizes.cpp
  USES sys)
