tracegate_library(kernel
  SOURCES build.cpp config.cpp fleet.cpp image.cpp spec.cpp modules/module_build.cpp modules/module_index.cpp
          modules/module_source.cpp modules/module_store.cpp packages/package.cpp packages/unpack.cpp
          packages/kernel_tree.cpp packages/xz_reader.cpp
          debian/apt_files.cpp debian/archive.cpp debian/control.cpp debian/downloads.cpp debian/kernel_names.cpp
          debian/mirror.cpp debian/releases.cpp debian/root.cpp debian/signature.cpp
          download/downloader.cpp download/registry.cpp download/sha256.cpp download/url.cpp
          sources/debian.cpp sources/entry.cpp sources/file.cpp sources/mainline.cpp sources/oci.cpp
          sources/source.cpp sources/web.cpp
  USES cache model
  PRIVATE PkgConfig::libarchive PkgConfig::libcrypto PkgConfig::libcurl PkgConfig::liblzma PkgConfig::librnp
          Threads::Threads nlohmann_json::nlohmann_json)
embed_bytes(tracegate_kernel debian-archive-keyring ${DEBIAN_ARCHIVE_KEYRING})
embed_text(tracegate_kernel ${PROJECT_SOURCE_DIR}/kernel/tracegate.config)
embed_text(tracegate_kernel ${PROJECT_SOURCE_DIR}/kernel/arm64.config)
