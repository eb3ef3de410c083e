# Tests that build a kernel, modules or a system, or need daemons. They have a configuration of their own, so a bare ctest leaves them out.
function(slow_test name script)
  add_test(NAME slow.${name} CONFIGURATIONS slow
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.sh ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(slow.${name} PROPERTIES LABELS slow RUN_SERIAL ON TIMEOUT 7200)
endfunction()

foreach(name arm64_build arm64_live bisect built_kernel built_old_kernel cycles ftrace lttng module_tools regressions slurm)
  slow_test(${name} ${name})
endforeach()
set_tests_properties(slow.built_kernel slow.ftrace PROPERTIES DEPENDS slow.bisect)

foreach(suite bookworm trixie sid)
  slow_test(platforms.${suite} platforms/host ${suite})
endforeach()
foreach(name packages series table)
  slow_test(platforms.${name} platforms/${name})
endforeach()
set(rows bookworm trixie sid packages series)
list(TRANSFORM rows PREPEND slow.platforms.)
set_tests_properties(slow.platforms.table PROPERTIES DEPENDS "${rows}")
