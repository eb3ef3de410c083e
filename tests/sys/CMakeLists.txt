# The same code in each form that a probe may meet, and as the object file that a kernel module is.
add_executable(subject_pie subject.c)
add_executable(subject_fixed subject.c)
add_library(subject_shared SHARED subject.c)
add_library(subject_object OBJECT subject.c)
target_compile_options(subject_pie PRIVATE -fPIE -g)
target_link_options(subject_pie PRIVATE -pie)
target_compile_options(subject_fixed PRIVATE -fno-PIE)
target_link_options(subject_fixed PRIVATE -no-pie LINKER:--strip-debug)
target_compile_definitions(subject_shared PRIVATE VERSIONED)
target_link_options(subject_shared PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/subject.map)

tracegate_unit_test(sys SOURCES elf_symbols_test.cpp sys_test.cpp)
add_dependencies(sys_test subject_pie subject_fixed subject_shared subject_object)
target_compile_definitions(sys_test PRIVATE
  SUBJECT_PIE="$<TARGET_FILE:subject_pie>" SUBJECT_FIXED="$<TARGET_FILE:subject_fixed>"
  SUBJECT_SHARED="$<TARGET_FILE:subject_shared>" SUBJECT_OBJECT="$<TARGET_OBJECTS:subject_object>")
