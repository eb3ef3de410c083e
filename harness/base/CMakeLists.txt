tracegate_library(base
  SOURCES diagnostic.cpp error.cpp fd.cpp files.cpp hash.cpp invoker.cpp median.cpp programs.cpp
          run_token.cpp sourced_text.cpp text.cpp text_file.cpp unicode.cpp units.cpp
  PRIVATE PkgConfig::libutf8proc PkgConfig::libxxhash)
