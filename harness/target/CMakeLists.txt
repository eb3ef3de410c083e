tracegate_library(target
  SOURCES bundle.cpp cache.cpp debian.cpp guest.cpp guest_hardware.cpp host.cpp kernel_image.cpp
          kernel_spec.cpp package.cpp qemu.cpp qmp.cpp snapshot.cpp target.cpp
  USES model sys
  PRIVATE PkgConfig::libarchive nlohmann_json::nlohmann_json)
