tracegate_unit_test(tracer SOURCES command_test.cpp tracefs_test.cpp tracer_test.cpp)
