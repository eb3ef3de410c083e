# Apart from the rest, whose libraries a remote machine would otherwise have to be sent.
tracegate_library(live SOURCES disturbances.cpp host.cpp reply_reader.cpp remote/frames.cpp USES model sys)
tracegate_program(tracegate-relay SOURCES remote/relay.cpp PRIVATE tracegate_live Threads::Threads)
tracegate_travels(tracegate-relay)

tracegate_library(target
  SOURCES bundle.cpp cache.cpp cache_bound.cpp cache_handover.cpp cache_sizes.cpp code_names.cpp
          counted_profile.cpp debian.cpp guest.cpp guest_hardware.cpp guest_variables.cpp kernel_build.cpp
          kernel_config.cpp kernel_fragments.cpp kernel_image.cpp kernel_spec.cpp module_build.cpp
          module_index.cpp module_source.cpp modules.cpp package.cpp package_family.cpp
          python.cpp qemu.cpp qmp.cpp snapshot.cpp target.cpp xz_reader.cpp
          remote/carried_files.cpp remote/connection.cpp remote/programs.cpp remote/remote.cpp
  USES live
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

embed_text(tracegate_target ${PROJECT_SOURCE_DIR}/kernel/tracegate.config)
