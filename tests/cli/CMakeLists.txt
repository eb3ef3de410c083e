tracegate_command_test(cli
  adoption_test.cpp cli_test.cpp debian_test.cpp downloads_test.cpp faults_test.cpp history_test.cpp kernel_test.cpp plugin_test.cpp
  shards_test.cpp ssh_test.cpp workload_program_test.cpp
  # It reads a gigabyte.
  LONG Limits.AResultPast*)
target_link_libraries(cli_test PRIVATE tracegate_judge tracegate_test_archive Threads::Threads)
