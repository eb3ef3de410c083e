tracegate_unit_test(tracefs SOURCES formats_test.cpp leftovers_test.cpp)
