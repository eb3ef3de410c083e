tracegate_unit_test(call_tree SOURCES lines_test.cpp profile_test.cpp PRIVATE tracegate_target)
