// tracegate-exit: a program that ends at once.

#include "workload/raw_x86_64.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void _start() {
  tracegate::raw::call(SYS_exit_group, 0);
}
