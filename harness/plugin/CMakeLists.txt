add_library(tracegate_call_tree STATIC block_counter.cpp call_tree.cpp line_counter.cpp)
target_link_libraries(tracegate_call_tree PUBLIC tracegate_instructions)
runs_in_qemu(tracegate_call_tree)

add_library(tracegate-plugin MODULE plugin.cpp runtime.cpp)
target_link_libraries(tracegate-plugin PRIVATE tracegate_call_tree -fno-sanitize=all)
runs_in_qemu(tracegate-plugin)
target_link_options(tracegate-plugin PRIVATE -static-libgcc -static-libstdc++
                    LINKER:--as-needed,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tracegate-plugin PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
