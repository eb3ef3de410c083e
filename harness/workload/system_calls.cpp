// Workloads of a few system calls.

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

#include "base/fd.h"
#include "workload/buffer.h"
#include "workload/builtins.h"
#include "workload/driver.h"

namespace tracegate {

void getppid_benchmark(benchmark::State& state, Driver& driver) {
  driver.repeat(state, [] { getppid(); });
}

void read_benchmark(benchmark::State& state, Driver& driver) {
  const Fd zero = Fd::open("/dev/zero", O_RDONLY);
  if (driver.size() == 1) {
    // A constant keeps the loop as short as it can be.
    char byte = 0;
    driver.repeat(state, [fd = zero.get(), &byte] { must(read(fd, &byte, 1) == 1, "read"); });
    return;
  }
  const Buffer buffer(driver.size());
  driver.repeat(state, [fd = zero.get(), data = buffer.data(), size = buffer.ssize()] {
    must(read(fd, data, size) == size, "read");
  });
}

void write_benchmark(benchmark::State& state, Driver& driver) {
  const Fd null = Fd::open("/dev/null", O_WRONLY);
  const char byte = 0;
  driver.repeat(state, [fd = null.get(), &byte] { must(write(fd, &byte, 1) == 1, "write"); });
}

void signal_benchmark(benchmark::State& state, Driver& driver) {
  must(std::signal(SIGUSR1, [](int /*signal*/) {}) != SIG_ERR, "sigaction");
  driver.repeat(state, [process = getpid(), thread = gettid()] {
    must(tgkill(process, thread, SIGUSR1) == 0, "tgkill");
  });
}

void yield_benchmark(benchmark::State& state, Driver& driver) {
  driver.repeat(state, [] { sched_yield(); });
}

void sleep_benchmark(benchmark::State& state, Driver& driver) {
  static constexpr timespec duration{.tv_sec = 0, .tv_nsec = 100'000};
  driver.repeat(state, [] { must(nanosleep(&duration, nullptr) == 0, "nanosleep"); });
}

}  // namespace tracegate
