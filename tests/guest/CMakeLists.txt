tracegate_command_test(guest explain_test.cpp gate_test.cpp machine_test.cpp tracers_test.cpp workloads_test.cpp
  outside_test.cpp validate/cases_test.cpp validate/diagnoses_test.cpp validate/forms_test.cpp)
target_link_libraries(guest_test PRIVATE nlohmann_json::nlohmann_json)

# What a user would bring: programs and BPF objects.
target_compile_definitions(guest_test PRIVATE PROGRAMS_DIR="${CMAKE_CURRENT_BINARY_DIR}")
foreach(program family marked naps stimulus)
  add_executable(${program} programs/${program}.c)
  target_compile_options(${program} PRIVATE -fno-sanitize=all)
  target_link_options(${program} PRIVATE -static -fno-sanitize=all)
  add_dependencies(guest_test ${program})
endforeach()
target_compile_options(marked PRIVATE -g -O1)
foreach(stem access_time bursty dead misplaced rejected steady)
  bpf_object(${CMAKE_CURRENT_SOURCE_DIR}/programs/${stem}.bpf.c ${CMAKE_CURRENT_BINARY_DIR}/${stem}.bpf.o)
  list(APPEND objects ${stem}.bpf.o)
endforeach()
add_custom_target(guest_test_objects DEPENDS ${objects})
add_dependencies(guest_test guest_test_objects)
