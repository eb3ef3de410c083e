tracegate_command_test(guest gate_test.cpp machine_test.cpp tracers_test.cpp workloads_test.cpp)

# What a user would bring: a program and BPF objects.
target_compile_definitions(guest_test PRIVATE PROGRAMS_DIR="${CMAKE_CURRENT_BINARY_DIR}")
add_executable(family programs/family.c)
target_compile_options(family PRIVATE -fno-sanitize=all)
target_link_options(family PRIVATE -static -fno-sanitize=all)
add_dependencies(guest_test family)
foreach(stem bursty misplaced rejected steady)
  bpf_object(${CMAKE_CURRENT_SOURCE_DIR}/programs/${stem}.bpf.c ${CMAKE_CURRENT_BINARY_DIR}/${stem}.bpf.o)
  list(APPEND objects ${stem}.bpf.o)
endforeach()
add_custom_target(guest_test_objects DEPENDS ${objects})
add_dependencies(guest_test guest_test_objects)
