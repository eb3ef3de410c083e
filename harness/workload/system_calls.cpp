// Workloads of a few system calls.

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

#include "base/fd.h"
#include "base/files.h"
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

void stat_benchmark(benchmark::State& state, Driver& driver) {
  const TempFolder temporary;
  const Fd folder = Fd::open(temporary.path(), O_PATH | O_DIRECTORY);
  Fd::open(temporary.path() / "file", O_WRONLY | O_CREAT);
  struct stat info {};
  driver.repeat(
      state, [folder_fd = folder.get(), &info] { must(fstatat(folder_fd, "file", &info, 0) == 0, "stat"); });
}

// The file is written out beforehand, so that no operation allocates blocks and all cost the same.
void file_io_benchmark(benchmark::State& state, Driver& driver) {
  constexpr off_t least_file_size = 1 << 20;
  const TempFolder temporary;
  const Fd file = Fd::open(temporary.path() / "file", O_RDWR | O_CREAT);
  const Buffer buffer(driver.size());
  const off_t file_size = std::max<off_t>(least_file_size / buffer.ssize(), 1) * buffer.ssize();
  write_all(file.get(), std::string(file_size, 'x'), "the workload's file");
  must(fsync(file.get()) == 0, "fsync");
  driver.repeat(state, [fd = file.get(), data = buffer.data(), size = buffer.ssize(), file_size,
                        offset = off_t{0}]() mutable {
    must(pwrite(fd, data, size, offset) == size, "write");
    must(fdatasync(fd) == 0, "fdatasync");
    must(pread(fd, data, size, offset) == size, "read");
    offset = (offset + size) % file_size;
  });
}

void signal_benchmark(benchmark::State& state, Driver& driver) {
  must(std::signal(SIGUSR1, [](int /*signal*/) {}) != SIG_ERR, "sigaction");
  driver.repeat(state, [process = getpid(), thread = gettid()] {
    must(tgkill(process, thread, SIGUSR1) == 0, "tgkill");
  });
}

void epoll_benchmark(benchmark::State& state, Driver& driver) {
  const Fd counter(checked(eventfd(0, EFD_CLOEXEC), "eventfd"));
  const Fd poller(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create"));
  epoll_event event{.events = EPOLLIN};
  checked(epoll_ctl(poller.get(), EPOLL_CTL_ADD, counter.get(), &event), "epoll_ctl");
  eventfd_t value = 0;
  driver.repeat(state, [fd = counter.get(), epoll_fd = poller.get(), &event, &value] {
    must(eventfd_write(fd, 1) == 0 && epoll_wait(epoll_fd, &event, 1, -1) == 1 &&
             eventfd_read(fd, &value) == 0,
         "epoll");
  });
}

void sleep_benchmark(benchmark::State& state, Driver& driver) {
  static constexpr timespec duration{.tv_sec = 0, .tv_nsec = 100'000};
  driver.repeat(state, [] { must(nanosleep(&duration, nullptr) == 0, "nanosleep"); });
}

}  // namespace tracegate
