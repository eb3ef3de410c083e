// Workloads of more than one process.

#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "sys/machine.h"
#include "workload/buffer.h"
#include "workload/builtins.h"
#include "workload/command.h"
#include "workload/driver.h"
#include "workload/partner.h"

namespace tracegate {

void fork_benchmark(benchmark::State& state, Driver& driver) {
  // Huge pages would leave few entries of page tables to copy.
  if (driver.size() > 0) prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  const auto memory = driver.size() > 0 ? std::make_optional<Buffer>(driver.size()) : std::nullopt;
  driver.repeat(state, [] {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    must(child > 0 && waitpid(child, nullptr, 0) == child, "fork");
  });
}

void exec_benchmark(benchmark::State& state, Driver& driver) {
  const Strings command{helper_program(exit_program)};
  const std::vector<char*> arguments = c_strings(command);
  driver.repeat(state, [&] {
    // The environment is copied for each exec, and differs from one user to the next.
    char* const no_variables = nullptr;
    if (!run_once(arguments[0], arguments.data(), &no_variables).success()) [[unlikely]] {
      throw Error("cannot run " + command[0]);
    }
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

// An eventfd is the least that makes one process wait for another. sched_yield need not switch at all.
void context_switch_benchmark(benchmark::State& state, Driver& driver) {
  const Fd ping(checked(eventfd(0, EFD_CLOEXEC), "eventfd"));
  const Fd pong(checked(eventfd(0, EFD_CLOEXEC), "eventfd"));
  eventfd_t value = 0;
  const Partner partner(driver, [&] {
    while (eventfd_read(ping.get(), &value) == 0 && eventfd_write(pong.get(), 1) == 0) {
    }
  });
  driver.repeat(state, [ping_fd = ping.get(), pong_fd = pong.get(), &value] {
    must(eventfd_write(ping_fd, 1) == 0 && eventfd_read(pong_fd, &value) == 0, "eventfd");
  });
}

}  // namespace tracegate
