tracegate_library(base
  SOURCES diagnostic.cpp error.cpp fd.cpp files.cpp hash.cpp programs.cpp text.cpp text_file.cpp units.cpp
          invoker.cpp run_token.cpp
  PRIVATE PkgConfig::libxxhash)
