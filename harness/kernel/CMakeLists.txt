tracegate_library(kernel
  SOURCES build.cpp config.cpp image.cpp spec.cpp modules/module_build.cpp modules/module_index.cpp
          modules/module_source.cpp modules/module_store.cpp packages/package.cpp packages/xz_reader.cpp
          sources/debian.cpp sources/file.cpp sources/source.cpp
  USES cache model
  PRIVATE PkgConfig::libarchive PkgConfig::liblzma Threads::Threads)
embed_text(tracegate_kernel ${PROJECT_SOURCE_DIR}/kernel/tracegate.config)
