tracegate_unit_test(validate SOURCES reading_test.cpp)

# These join the tests that boot guests; their programs are built beside those of tests/guest.
target_sources(guest_test PRIVATE cases_test.cpp diagnoses_test.cpp forms_test.cpp)
target_link_libraries(guest_test PRIVATE nlohmann_json::nlohmann_json)
