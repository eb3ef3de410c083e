tracegate_unit_test(validate SOURCES reading_test.cpp)
