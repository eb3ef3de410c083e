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

add_library(tracegate_test_fixtures STATIC support/command.cpp support/kernels.cpp)
target_link_libraries(tracegate_test_fixtures PUBLIC tracegate_model tracegate_sys tracegate_test_support)

# tracegate_command_test(LABEL SOURCE ...): tests that run the real program, as LABEL_test.
function(tracegate_command_test label)
  add_executable(${label}_test ${ARGN})
  target_link_libraries(${label}_test PRIVATE tracegate_test_fixtures)
  add_dependencies(${label}_test tracegate)
  gtest_discover_tests(${label}_test TEST_PREFIX ${label}. DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${label})
endfunction()

# ctest keeps this order. With the long tests first, no CPU waits for the last one.
foreach(folder guest cli schemas base sys model probe validate tracer scenario target modules judge report run fuzz slow)
  add_subdirectory(${folder})
endforeach()
