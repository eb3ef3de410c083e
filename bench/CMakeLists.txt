tracegate_program(tracegate-benchmark
  SOURCES agents.cpp arm64.cpp bare.cpp cycles.cpp dummy_parameters.cpp explain.cpp history.cpp kernel_suite.cpp main.cpp markdown.cpp overhead.cpp
          reference_costs.cpp regressions.cpp repeatability.cpp scale.cpp speed.cpp tool.cpp untraced.cpp
          verdict_runs.cpp verdicts.cpp
  PRIVATE tracegate_run nlohmann_json::nlohmann_json Threads::Threads)
target_compile_options(tracegate-benchmark PRIVATE -O0)
target_compile_definitions(tracegate-benchmark PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
                                                       BUILD_FOLDER="${PROJECT_BINARY_DIR}")
add_dependencies(tracegate-benchmark tracegate)

# reference_program(NAME SOURCE [LINK ...]): runs in a guest, and compiles alike in every build type.
function(reference_program name source)
  add_executable(${name} reference/${source})
  target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
  target_compile_options(${name} PRIVATE -O2 -fno-sanitize=all -U_FORTIFY_SOURCE)
  target_link_libraries(${name} PRIVATE -fno-sanitize=all ${ARGN})
  add_dependencies(tracegate-benchmark ${name})
endfunction()

# With lazy binding, each child of `fork` would look up _exit anew.
reference_program(bare-loop loop.c -Wl,-z,now)
reference_program(bare-loader loader.c PkgConfig::libbpf)
reference_program(bare-calls calls.c -static)
reference_program(power-off power_off.c -static)
reference_program(count-guest count_guest.cpp)
target_include_directories(count-guest PRIVATE ${PROJECT_SOURCE_DIR}/harness)

bpf_object(${CMAKE_CURRENT_SOURCE_DIR}/reference/hits.bpf.c ${CMAKE_CURRENT_BINARY_DIR}/hits.bpf.o)
add_custom_target(bare-bpf-object DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/hits.bpf.o)
add_dependencies(tracegate-benchmark bare-bpf-object)

pkg_check_modules(lttng QUIET IMPORTED_TARGET lttng-ust)
if(lttng_FOUND)
  reference_program(lttng-calls ../../tests/slow/lttng_calls.c PkgConfig::lttng)
  target_include_directories(lttng-calls PRIVATE ${PROJECT_SOURCE_DIR}/tests/slow)
endif()
