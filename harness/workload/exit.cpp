// tracegate-exit: a program that ends at once.

#include "arch/native.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void _start() {
  tracegate::native::call(SYS_exit_group, 0);
}
