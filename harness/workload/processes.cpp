// Workloads of more than one process.

#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "workload/builtins.h"
#include "workload/driver.h"

namespace tracegate {

void fork_benchmark(benchmark::State& state, Driver& driver) {
  driver.repeat(state, [] {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    must(child > 0 && waitpid(child, nullptr, 0) == child, "fork");
  });
}

// One operation is a round trip: two writes, two reads and two context switches.
void pipe_benchmark(benchmark::State& state, Driver& driver) {
  FdPair ping = make_pipe();
  FdPair pong = make_pipe();
  const int ping_read = ping.ours.get();
  const int ping_write = ping.theirs.get();
  const int pong_read = pong.ours.get();
  const int pong_write = pong.theirs.get();
  char byte = 0;

  const pid_t partner = checked(fork(), "fork");
  if (partner == 0) {
    ping.theirs.close();
    close(order_fd);
    while (read(ping_read, &byte, 1) == 1 && write(pong_write, &byte, 1) == 1) {
    }
    _exit(0);
  }
  pong.theirs.close();
  driver.count_partner(partner);
  driver.repeat(state, [=, &byte] {
    must(write(ping_write, &byte, 1) == 1 && read(pong_read, &byte, 1) == 1, "the pipe's partner is gone");
  });
  ping.theirs.close();
  waitpid(partner, nullptr, 0);
}

}  // namespace tracegate
