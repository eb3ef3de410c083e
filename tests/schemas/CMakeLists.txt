add_executable(schemas_test schemas_test.cpp)
target_link_libraries(schemas_test PRIVATE tracegate_judge tracegate_scenario tracegate_test_fixtures
                                           tracegate_tracer tracegate_workload nlohmann_json::nlohmann_json)
add_dependencies(schemas_test tracegate)
gtest_discover_tests(schemas_test TEST_PREFIX schemas. TEST_FILTER -Guest* DISCOVERY_MODE PRE_TEST
                     PROPERTIES LABELS cli)
gtest_discover_tests(schemas_test TEST_PREFIX schemas. TEST_FILTER Guest* DISCOVERY_MODE PRE_TEST
                     PROPERTIES LABELS guest)
