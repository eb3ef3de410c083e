// Calls a function ten times, and passes as often a USDT marker that has a semaphore.

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

__attribute__((section(".probes"))) volatile unsigned short test_marker_semaphore;

__attribute__((noinline)) int triple(int number) {
  volatile int tripled = number * 3;
  return tripled;
}

int main(void) {
  for (int i = 0; i < 10; i++) {
    if (test_marker_semaphore) STAP_PROBE(test, marker);
    triple(i);
  }
  return 0;
}
