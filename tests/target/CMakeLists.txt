tracegate_unit_test(target
  SOURCES bundle_test.cpp code_names_test.cpp target_test.cpp live/disturbances_test.cpp remote/remote_test.cpp
  PRIVATE tracegate_test_fixtures)
