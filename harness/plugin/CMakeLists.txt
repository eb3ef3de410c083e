add_library(tracegate_call_tree STATIC call_tree.cpp)
target_link_libraries(tracegate_call_tree PUBLIC tracegate_instructions)
runs_in_qemu(tracegate_call_tree)

add_library(tracegate-plugin MODULE plugin.cpp)
target_link_libraries(tracegate-plugin PRIVATE tracegate_call_tree -fno-sanitize=all)
runs_in_qemu(tracegate-plugin)
set_target_properties(tracegate-plugin PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
