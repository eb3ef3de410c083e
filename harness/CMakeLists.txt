# A folder includes only the folders before it.
foreach(folder base arch sys model tracefs workload toml machine tracer scenario agent probe plugin cache kernel target judge report run cli)
  add_subdirectory(${folder})
endforeach()

# These only read, plan, wait and print. With less optimisation they compile a quarter sooner.
set(seldom_hot tracegate tracegate_kernel tracegate_probe tracegate_probe_input tracegate_report tracegate_run tracegate_scenario)
if(CMAKE_CROSSCOMPILING)
  list(APPEND seldom_hot tracegate_live tracegate_model tracegate_toml tracegate_tracefs tracegate_tracer tracegate_workload_output)
endif()
foreach(target IN LISTS seldom_hot)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
