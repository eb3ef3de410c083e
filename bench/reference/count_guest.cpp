// count-guest COMMAND...: prints all the instructions that a guest executes while the command runs. Only QEMU
// can tell those from idle time, so this asks it by the harness's mailbox. It discounts nothing.

#include <sys/wait.h>

#include <cinttypes>
#include <cstdio>

#include "sys/mailbox.h"

int main(int argc, char** argv) {
  tracegate::mailbox::Port port;
  if (argc < 2 || !port.open()) {
    std::fputs("usage, in a guest of 'tracegate exec': count-guest COMMAND...\n", stderr);
    return 2;
  }
  const auto executed = [&] {
    const std::int64_t spun = port.spun();
    return port.call(tracegate::mailbox::Call::read_instructions) - spun;
  };
  const std::uint64_t before = executed();
  if (fork() == 0) {
    execv(argv[1], argv + 1);
    _exit(127);
  }
  int status = 0;
  if (wait(&status) < 0 || status != 0) return 1;
  std::printf("executed %" PRIu64 "\n", executed() - before);
  return 0;
}
