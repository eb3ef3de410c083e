# Tests that build a kernel, modules or a system, or need daemons. They have a configuration of their own, so a bare ctest leaves them out.
foreach(name bisect built_kernel clean_machine ftrace lttng module_tools slurm)
  add_test(NAME slow.${name} CONFIGURATIONS slow
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(slow.${name} PROPERTIES LABELS slow RUN_SERIAL ON TIMEOUT 7200)
endforeach()
set_tests_properties(slow.built_kernel slow.ftrace PROPERTIES DEPENDS slow.bisect)
