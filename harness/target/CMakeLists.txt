tracegate_library(target
  SOURCES bundle.cpp cache.cpp debian.cpp guest.cpp guest_hardware.cpp host.cpp kernel_image.cpp
          kernel_spec.cpp module_index.cpp module_source.cpp modules.cpp package.cpp qemu.cpp qmp.cpp
          snapshot.cpp target.cpp xz_reader.cpp
  USES model sys
  PRIVATE PkgConfig::libarchive PkgConfig::liblzma Threads::Threads nlohmann_json::nlohmann_json)
