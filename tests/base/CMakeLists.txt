tracegate_unit_test(base SOURCES files_test.cpp text_test.cpp)
