include(GoogleTest)

add_library(tracegate_test_support INTERFACE)
target_include_directories(tracegate_test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(tracegate_test_support INTERFACE
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")
# Tests are quick to run and slow to optimise.
target_compile_options(tracegate_test_support INTERFACE -O0)
target_link_libraries(tracegate_test_support INTERFACE GTest::gmock GTest::gtest_main)

foreach(folder base model probe scenario judge report modules)
  add_subdirectory(${folder})
endforeach()
