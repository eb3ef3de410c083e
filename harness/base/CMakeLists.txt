tracegate_library(base
  SOURCES diagnostic.cpp error.cpp fd.cpp files.cpp hash.cpp invoker.cpp programs.cpp run_token.cpp text.cpp
          text_file.cpp units.cpp
  PRIVATE PkgConfig::libxxhash)
