# A folder includes only the folders before it.
foreach(folder base arch sys model tracefs workload toml machine tracer scenario agent probe plugin cache kernel target judge report run cli)
  add_subdirectory(${folder})
endforeach()

# These only read, plan, wait and print. With less optimisation they compile a quarter sooner.
foreach(target tracegate tracegate_kernel tracegate_probe tracegate_probe_input tracegate_report tracegate_run tracegate_scenario)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
