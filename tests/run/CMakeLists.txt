tracegate_unit_test(run
  SOURCES calibration_test.cpp run_test.cpp sampler_test.cpp selfcheck_test.cpp
  PRIVATE tracegate_report tracegate_test_fixtures)
