tracegate_unit_test(scenario SOURCES faults_test.cpp scenario_test.cpp)
