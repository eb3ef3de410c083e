// Workloads of one or two system calls.

#include <fcntl.h>
#include <unistd.h>

#include <ctime>

#include "base/fd.h"
#include "base/files.h"
#include "workload/builtins.h"
#include "workload/driver.h"

namespace tracegate {

void getppid_benchmark(benchmark::State& state, Driver& driver) {
  driver.repeat(state, [] { getppid(); });
}

void read_benchmark(benchmark::State& state, Driver& driver) {
  const Fd zero = Fd::open("/dev/zero", O_RDONLY);
  char byte = 0;
  driver.repeat(state, [fd = zero.get(), &byte] { must(read(fd, &byte, 1) == 1, "read"); });
}

void open_benchmark(benchmark::State& state, Driver& driver) {
  // A new name is first in its chain of the dentry hash. An old one may sit behind any number of others,
  // and the cost would depend on what else the kernel has cached.
  const TempFolder temporary;
  const Fd folder = Fd::open(temporary.path(), O_PATH | O_DIRECTORY);
  Fd::open(temporary.path() / "file", O_WRONLY | O_CREAT);
  driver.repeat(state, [folder_fd = folder.get()] {
    const int fd = openat(folder_fd, "file", O_RDONLY);
    must(fd >= 0, "open");
    close(fd);
  });
}

void sleep_benchmark(benchmark::State& state, Driver& driver) {
  static constexpr timespec duration{.tv_sec = 0, .tv_nsec = 100'000};
  driver.repeat(state, [] { must(nanosleep(&duration, nullptr) == 0, "nanosleep"); });
}

}  // namespace tracegate
