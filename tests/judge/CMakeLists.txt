tracegate_unit_test(judge SOURCES baseline_store_test.cpp history_test.cpp judge_test.cpp references_test.cpp
  PRIVATE Threads::Threads)
target_sources(judge_test PRIVATE configs_test.cpp)
