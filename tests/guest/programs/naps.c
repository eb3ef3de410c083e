// A static workload that sleeps 100 times for 100 us.

#include <unistd.h>

int main(void) {
  for (int nap = 0; nap < 100; ++nap) usleep(100);
  return 0;
}
