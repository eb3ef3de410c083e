tracegate_command_test(cli cli_test.cpp history_test.cpp kernel_test.cpp)
target_link_libraries(cli_test PRIVATE tracegate_judge)
