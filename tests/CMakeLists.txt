include(GoogleTest)

# Those that start no tracegate. They are also built under the sanitizers.
add_custom_target(unit_tests)

add_library(tracegate_test_support INTERFACE)
target_include_directories(tracegate_test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(tracegate_test_support INTERFACE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}"
  SSHD="${PROJECT_SOURCE_DIR}/build/unpacked/usr/sbin/sshd")
# Tests are quick to run and slow to optimise.
target_compile_options(tracegate_test_support INTERFACE -O0)
target_link_libraries(tracegate_test_support INTERFACE GTest::gmock GTest::gtest_main)

add_library(tracegate_test_fixtures STATIC support/command.cpp support/kernels.cpp support/servers.cpp)
target_link_libraries(tracegate_test_fixtures PUBLIC tracegate_model tracegate_sys tracegate_test_support)
target_compile_definitions(tracegate_test_fixtures PRIVATE
  DOCKER_REGISTRY="${PROJECT_SOURCE_DIR}/build/unpacked/usr/bin/docker-registry")
add_library(tracegate_test_archive STATIC support/debian_archive.cpp)
target_link_libraries(tracegate_test_archive PUBLIC tracegate_test_fixtures PRIVATE PkgConfig::librnp)

# tracegate_command_test(LABEL SOURCE ... [LONG PATTERN ...]): tests that run the real program, as LABEL_test.
# Those that a pattern of GoogleTest's matches have the label `long` instead.
function(tracegate_command_test label)
  cmake_parse_arguments(arg "" "" LONG ${ARGN})
  add_executable(${label}_test ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${label}_test PRIVATE tracegate_test_fixtures)
  add_dependencies(${label}_test tracegate)
  list(JOIN arg_LONG ":" long)
  set(discovery ${label}_test TEST_PREFIX ${label}. DISCOVERY_MODE PRE_TEST)
  gtest_discover_tests(${discovery} TEST_FILTER "*-${long}" PROPERTIES LABELS ${label})
  if(long)
    gtest_discover_tests(${discovery} TEST_FILTER ${long} PROPERTIES LABELS long)
  endif()
endfunction()

# ctest keeps this order. With the long tests first, no CPU waits for the last one.
foreach(folder guest cli schemas base arch sys model tracefs machine tracer scenario agent probe plugin kernel target judge
               report run fuzz slow)
  add_subdirectory(${folder})
endforeach()
