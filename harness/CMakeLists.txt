# A folder includes only the folders before it.
foreach(folder base sys model workload toml probe validate tracer scenario agent target judge report run cli)
  add_subdirectory(${folder})
endforeach()
