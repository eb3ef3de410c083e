find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(benchmark REQUIRED)
find_package(Boost REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(simdjson REQUIRED)
find_package(tomlplusplus REQUIRED)

foreach(library capstone libarchive libbpf libcrypto libcurl libdw libelf liblzma librnp libtraceevent libutf8proc libxxhash)
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
endforeach()

# It is built in, so that debian: kernels can be verified on a machine that has no such file.
find_file(DEBIAN_ARCHIVE_KEYRING NAMES debian-archive-keyring.gpg debian-archive-keyring.pgp
          PATHS /usr/share/keyrings REQUIRED)

if(TRACEGATE_TESTS)
  find_package(GTest REQUIRED)
endif()
