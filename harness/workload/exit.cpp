// tracegate-exit: a program that ends at once.

#include <unistd.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void _start() {
  _exit(0);
}
