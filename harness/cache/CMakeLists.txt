tracegate_library(cache
  SOURCES bound.cpp cache.cpp handover.cpp
  USES sys)
