tracegate_unit_test(tracer SOURCES tracer_test.cpp)
