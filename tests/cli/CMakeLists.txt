tracegate_command_test(cli cli_test.cpp history_test.cpp)
