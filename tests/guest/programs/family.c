// A static workload: `family DESCENDANTS CALLS` calls getppid CALLS times in itself and in each of a chain of
// descendants.

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  long descendants = strtol(argv[1], NULL, 10);
  while (descendants > 0 && fork() == 0) --descendants;
  for (long calls = strtol(argv[2], NULL, 10); calls > 0; --calls) getppid();
  wait(NULL);
  return 0;
}
