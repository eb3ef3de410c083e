tracegate_library(workload
  SOURCES builtins.cpp command.cpp driver.cpp orders.cpp page_fault.cpp processes.cpp system_calls.cpp
          user_call.cpp
  USES sys
  PRIVATE benchmark::benchmark)
# The measured loops must compile alike in every build type, or a debug build would fail every baseline.
target_compile_options(tracegate_workload PRIVATE -O2 -fno-sanitize=all -U_FORTIFY_SOURCE)

tracegate_program(tracegate-workload SOURCES main.cpp PRIVATE tracegate_workload benchmark::benchmark)
# With lazy binding, each child of `fork` would look up _exit anew.
target_link_options(tracegate-workload PRIVATE LINKER:-z,now)
