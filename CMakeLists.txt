cmake_minimum_required(VERSION 3.22)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

project(tracegate VERSION 0.1.0 LANGUAGES C CXX)

option(TRACEGATE_WERROR "Treat compiler warnings as errors" OFF)
option(TRACEGATE_TESTS "Build the tests and benchmarks" ON)
option(TRACEGATE_ARM64 "On x86-64, also build the programs for arm64 guests; needs Debian's cross compiler" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of a file's compile time goes to library headers, so the files of a target are compiled in batches.
option(CMAKE_UNITY_BUILD "Compile several files as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)

# Designated initializers leave out the members that keep their defaults.
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers)
if(TRACEGATE_WERROR)
  add_compile_options(-Werror)
endif()

# The folder of harness/arch/ for the machine that is compiled for.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(native_folder arm64)
else()
  set(native_folder x86_64)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Bpf.cmake)
include(cmake/Embed.cmake)

add_subdirectory(harness)
if(CMAKE_CROSSCOMPILING)
  set(programs tracegate-agent tracegate-bare tracegate-exit tracegate-init tracegate-relay tracegate-speed-up
               tracegate-stimulus tracegate-workload)
  list(TRANSFORM programs REPLACE .+ $<TARGET_FILE:\\0> OUTPUT_VARIABLE files)
  add_custom_command(OUTPUT gathered COMMAND ${PROJECT_SOURCE_DIR}/cmake/gather-guest-programs ${SYSROOT} ${GUEST_FOLDER} ${files}
                     COMMAND touch gathered DEPENDS ${programs} cmake/gather-guest-programs VERBATIM)
  add_custom_target(guest_programs DEPENDS gathered)
  return()
endif()
include(cmake/Install.cmake)
include(cmake/Arm64.cmake)
include(cmake/Archive.cmake)
include(CPack)
if(TRACEGATE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
