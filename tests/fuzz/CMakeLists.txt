add_library(tracegate_fuzz_targets STATIC targets.cpp)
target_include_directories(tracegate_fuzz_targets PUBLIC ..)
target_link_libraries(tracegate_fuzz_targets PUBLIC tracegate_report tracegate_run)
tracegate_unit_test(fuzz_targets SOURCES properties_test.cpp)

# Only Clang can link these, as in the preset `fuzz`.
add_custom_target(fuzzers)
foreach(target hist image protocol recipe)
  add_executable(fuzz-${target} EXCLUDE_FROM_ALL fuzzer.cpp)
  target_compile_definitions(fuzz-${target} PRIVATE FUZZ_TARGET=${target})
  target_link_libraries(fuzz-${target} PRIVATE tracegate_fuzz_targets -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz-${target})
endforeach()
