// The init of a plain boot.

#include <sys/reboot.h>

int main(void) {
  return reboot(RB_POWER_OFF);
}
