tracegate_unit_test(run SOURCES run_test.cpp)
