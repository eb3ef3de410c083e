tracegate_unit_test(target SOURCES bundle_test.cpp disturbances_test.cpp profile_test.cpp remote_test.cpp target_test.cpp
  PRIVATE tracegate_call_tree tracegate_test_fixtures)
