tracegate_library(target
  SOURCES bundle.cpp cache.cpp cache_handover.cpp code_names.cpp counted_profile.cpp debian.cpp guest.cpp
          guest_hardware.cpp host.cpp kernel_build.cpp kernel_config.cpp kernel_fragments.cpp kernel_image.cpp
          kernel_spec.cpp module_build.cpp module_index.cpp module_source.cpp modules.cpp package.cpp
          python.cpp qemu.cpp qmp.cpp snapshot.cpp target.cpp xz_reader.cpp
  USES model sys
  PRIVATE PkgConfig::libarchive PkgConfig::liblzma Threads::Threads nlohmann_json::nlohmann_json)

add_library(tracegate_call_tree STATIC plugin/call_tree.cpp plugin/x86.cpp)
add_library(tracegate-plugin MODULE plugin/plugin.cpp)
target_include_directories(tracegate_call_tree PUBLIC ${PROJECT_SOURCE_DIR}/harness)
target_link_libraries(tracegate-plugin PRIVATE tracegate_call_tree)
# It runs inside QEMU, once for each block of guest code.
target_compile_options(tracegate_call_tree PRIVATE -O2 -fno-sanitize=all)
target_compile_options(tracegate-plugin PRIVATE -O2 -fno-sanitize=all)
target_link_options(tracegate-plugin PRIVATE -fno-sanitize=all)
set_target_properties(tracegate_call_tree tracegate-plugin PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
set_target_properties(tracegate-plugin PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The program carries the kernel's config fragment, as a string literal.
set(fragment ${PROJECT_SOURCE_DIR}/kernel/tracegate.config)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fragment})
file(READ ${fragment} fragment_text)
file(CONFIGURE OUTPUT tracegate.config.inc CONTENT "R\"config(@fragment_text@)config\"" @ONLY)
set_source_files_properties(kernel_fragments.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
