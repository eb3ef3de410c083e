tracegate_unit_test(sys SOURCES sys_test.cpp)
