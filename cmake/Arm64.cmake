# The programs that run in arm64 guests, and over ssh on arm64 machines. They are a build of their own, in cross/, and end
# up in aarch64/ with their libraries. `cmake --build build/cross` goes on to build all of tracegate for arm64.

if(NOT TRACEGATE_ARM64 OR NOT native_folder STREQUAL x86_64)
  return()
endif()

include(ExternalProject)
set(cross ${PROJECT_BINARY_DIR}/cross)
ExternalProject_Add(arm64
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  PREFIX ${cross}-steps
  BINARY_DIR ${cross}
  DOWNLOAD_COMMAND ${PROJECT_SOURCE_DIR}/scripts/make-sysroot ${cross}-sysroot
  CMAKE_ARGS --toolchain ${PROJECT_SOURCE_DIR}/cmake/Arm64Toolchain.cmake -DSYSROOT=${cross}-sysroot
             -DTRACEGATE_TESTS=OFF -DTRACEGATE_WERROR=${TRACEGATE_WERROR} -DBoost_DIR=${Boost_DIR}
             -DLINK_BPF=$<TARGET_FILE:link_bpf> -DGUEST_FOLDER=${PROJECT_BINARY_DIR}/aarch64
  BUILD_COMMAND ${CMAKE_COMMAND} --build ${cross} --target guest_programs
  BUILD_ALWAYS ON
  INSTALL_COMMAND ""
  DEPENDS link_bpf)
add_dependencies(installable arm64)
install(DIRECTORY ${PROJECT_BINARY_DIR}/aarch64 DESTINATION ${programs_folder} USE_SOURCE_PERMISSIONS)
string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", qemu-system-arm")
# They have their libraries with them, so they add nothing to what the package depends on.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/aarch64/carried)
