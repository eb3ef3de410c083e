tracegate_library(workload
  SOURCES builtins.cpp command.cpp descriptors.cpp driver.cpp files.cpp io_uring.cpp orders.cpp page_fault.cpp processes.cpp sockets.cpp
          system_calls.cpp threads.cpp user_call.cpp wakeup.cpp workers.cpp
  USES sys
  PRIVATE benchmark::benchmark)
# The measured loops must compile alike in every build type, or a debug build would fail every baseline.
target_compile_options(tracegate_workload PRIVATE -O2 -fno-sanitize=all -fcf-protection=none -fomit-frame-pointer
                       -U_FORTIFY_SOURCE)
set_target_properties(tracegate_workload PROPERTIES UNITY_BUILD OFF)

tracegate_program(tracegate-workload SOURCES main.cpp PRIVATE tracegate_workload benchmark::benchmark)
tracegate_travels(tracegate-workload)
# With lazy binding, each child of `fork` would look up _exit anew.
target_link_options(tracegate-workload PRIVATE LINKER:-z,now)

# The program that `exec` starts, and the one of bare.h.
tracegate_program(tracegate-exit SOURCES exit.cpp)
tracegate_program(tracegate-bare SOURCES bare/loops.cpp bare/main.cpp)
foreach(name exit bare)
  runs_without_libc(tracegate-${name} -O2)
  add_dependencies(tracegate-workload tracegate-${name})
endforeach()

add_library(tracegate-speed-up MODULE speed_up.cpp)
target_compile_options(tracegate-speed-up PRIVATE -O2 -fno-exceptions -fno-sanitize=all -fno-stack-protector)
target_link_options(tracegate-speed-up PRIVATE -nostdlib -fno-sanitize=all)
set_target_properties(tracegate-speed-up PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(tracegate-workload tracegate-speed-up)

tracegate_library(workload_output SOURCES output.cpp USES model PRIVATE nlohmann_json::nlohmann_json)
