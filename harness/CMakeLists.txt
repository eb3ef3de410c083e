# A folder includes only the folders before it.
foreach(folder base arch sys model tracefs workload toml machine tracer scenario agent probe plugin cache kernel target judge report run cli)
  add_subdirectory(${folder})
endforeach()
