tracegate_unit_test(judge
  SOURCES cause_test.cpp references_test.cpp gate/resources_test.cpp baseline/baseline_store_test.cpp baseline/configs_test.cpp
          gate/cell_status_test.cpp gate/cycles_test.cpp gate/default_gates_test.cpp gate/programs_test.cpp history/history_test.cpp
          statistics/statistics_test.cpp
  PRIVATE Threads::Threads)
