tracegate_library(base
  SOURCES error.cpp fd.cpp files.cpp hash.cpp programs.cpp text.cpp units.cpp
  PRIVATE PkgConfig::libxxhash)
