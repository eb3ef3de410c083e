# tracegate_library(NAME SOURCES ... [USES ...] [PRIVATE ...]): one folder of harness/, as tracegate_NAME.
function(tracegate_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES;PRIVATE" ${ARGN})
  list(TRANSFORM arg_USES PREPEND tracegate_)
  add_library(tracegate_${name} STATIC ${arg_SOURCES})
  target_include_directories(tracegate_${name} PUBLIC ${PROJECT_SOURCE_DIR}/harness)
  target_link_libraries(tracegate_${name} PUBLIC fmt::fmt ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

# tracegate_unit_test(NAME SOURCES ... [PRIVATE ...]): the tests of tracegate_NAME, as NAME_test.
function(tracegate_unit_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;PRIVATE" ${ARGN})
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE tracegate_${name} tracegate_test_support ${arg_PRIVATE})
  add_dependencies(unit_tests ${name}_test)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit)
endfunction()

# tracegate_program(NAME SOURCES ... [PRIVATE ...]): the programs find each other side by side.
function(tracegate_program name)
  cmake_parse_arguments(arg "" "" "SOURCES;PRIVATE" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_PRIVATE})
  # Each library that a program needs is carried into guests, and loaded there under emulation.
  target_link_options(${name} PRIVATE LINKER:--as-needed)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

# tracegate_travels(NAME): over ssh, the program's libraries go with it, into a folder beside it. That is an
# RPATH and no RUNPATH, so that it also holds for the libraries' own libraries.
function(tracegate_travels name)
  target_link_options(${name} PRIVATE LINKER:--disable-new-dtags)
  set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN/carried" BUILD_WITH_INSTALL_RPATH ON)
  if(NOT CMAKE_CROSSCOMPILING)
    set_target_properties(${name} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endfunction()

# runs_in_qemu(NAME): a part of the plugin, which runs once for each block of guest code.
function(runs_in_qemu name)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/harness)
  target_compile_options(${name} PRIVATE -O2 -fno-exceptions -fno-sanitize=all -UNDEBUG)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
endfunction()

# runs_without_libc(NAME OPTIMISATION): a program that is laid out alike by every compiler and linker.
function(runs_without_libc name optimisation)
  set(script ${PROJECT_SOURCE_DIR}/harness/workload/bare.ld)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/harness)
  target_compile_options(${name} PRIVATE ${optimisation} -ffreestanding -fno-exceptions -fno-pie -fno-sanitize=all
                         -fno-stack-protector -fcf-protection=none -U_FORTIFY_SOURCE)
  target_link_options(${name} PRIVATE -static -no-pie -nostdlib -fno-sanitize=all LINKER:--build-id=none,-T,${script})
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${script})
endfunction()
