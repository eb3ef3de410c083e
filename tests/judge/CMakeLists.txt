tracegate_unit_test(judge
  SOURCES baseline_store_test.cpp configs_test.cpp default_gates_test.cpp history_test.cpp judge_test.cpp references_test.cpp statistics_test.cpp
  PRIVATE Threads::Threads)
