tracegate_unit_test(kernel SOURCES debian_test.cpp fleet_test.cpp image_test.cpp modules_test.cpp PRIVATE tracegate_test_archive)
add_dependencies(kernel_test subject_object subject_pie)
target_compile_definitions(kernel_test PRIVATE
  SUBJECT_PIE="$<TARGET_FILE:subject_pie>" SUBJECT_OBJECT="$<TARGET_OBJECTS:subject_object>")
