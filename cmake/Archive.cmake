# The programs of the relocatable archive, in relocatable/. They are the objects of the ordinary programs, linked
# again to take their loader and libraries from the folder `carried` beside them. scripts/make-archive fills it.

add_library(tracegate_entry OBJECT EXCLUDE_FROM_ALL harness/arch/${native_folder}/entry.cpp harness/sys/map_loader.cpp)
target_include_directories(tracegate_entry PRIVATE harness)
target_compile_options(tracegate_entry PRIVATE -O2 -ffreestanding -fno-exceptions -fno-sanitize=all
                       -fno-stack-protector)
set_target_properties(tracegate_entry PROPERTIES UNITY_BUILD OFF)

add_custom_target(relocatable)
add_dependencies(relocatable installable)
foreach(program tracegate tracegate-agent tracegate-relay tracegate-stimulus tracegate-workload)
  set(name relocatable-${program})
  add_executable(${name} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${program}>)
  get_target_property(libraries ${program} LINK_LIBRARIES)
  get_target_property(options ${program} LINK_OPTIONS)
  target_link_libraries(${name} PRIVATE tracegate_entry ${libraries})
  target_link_options(${name} PRIVATE ${options} -pie LINKER:--no-dynamic-linker,--entry=tracegate_entry)
  tracegate_travels(${name})
  set_target_properties(${name} PROPERTIES OUTPUT_NAME ${program} INSTALL_RPATH_USE_LINK_PATH OFF
                                           RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/relocatable)
  add_dependencies(${name} ${program})
  add_dependencies(relocatable ${name})
endforeach()
