// A function with an LTTng tracepoint. As a program, it is called as often as the argument says. As a
// preloaded library, it is called by each getppid().

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lttng_provider.h"

__attribute__((noinline)) static long call(long value) {
  lttng_ust_tracepoint(example, call, value);
  return value * 3 + 1;
}

#ifdef PRELOADED
pid_t getppid(void) {
  const long parent = syscall(SYS_getppid);
  call(parent);
  return (pid_t)parent;
}
#else
int main(int argc, char** argv) {
  if (argc != 2) return 2;
  for (long left = strtol(argv[1], NULL, 10); left > 0; --left) call(left);
  return 0;
}
#endif
