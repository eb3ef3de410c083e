cmake_minimum_required(VERSION 3.22)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

project(tracegate VERSION 0.1.0 LANGUAGES C CXX)

option(TRACEGATE_WERROR "Treat compiler warnings as errors" OFF)
option(TRACEGATE_TESTS "Build the tests and benchmarks" ON)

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

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Bpf.cmake)
include(cmake/Embed.cmake)

add_subdirectory(harness)
include(cmake/Install.cmake)
include(cmake/Archive.cmake)
if(TRACEGATE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
