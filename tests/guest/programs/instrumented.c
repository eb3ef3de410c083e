// A position-independent workload. 100 times it calls into libc, writes two markers if it can, and passes a
// USDT marker at each of two places, but only while the marker's semaphore is raised.

#define _SDT_HAS_SEMAPHORES 1

#include <fcntl.h>
#include <sys/sdt.h>
#include <unistd.h>

__attribute__((section(".probes"))) volatile unsigned short instrumented_step_semaphore;

int main(void) {
  const int marker = open("/sys/kernel/tracing/trace_marker", O_WRONLY);
  for (int step = 0; step < 100; ++step) {
    if (instrumented_step_semaphore) STAP_PROBE(instrumented, step);
    getppid();
    if (instrumented_step_semaphore) STAP_PROBE(instrumented, step);
    if (marker >= 0 && (write(marker, "begin\n", 6) < 0 || write(marker, "end\n", 4) < 0)) return 1;
  }
  return 0;
}
