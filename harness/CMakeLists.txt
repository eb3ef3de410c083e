# A folder includes only the folders before it.
foreach(folder base model scenario judge report)
  add_subdirectory(${folder})
endforeach()
