tracegate_unit_test(sys SOURCES leftovers_test.cpp sys_test.cpp)
