tracegate_command_test(cli cli_test.cpp)
